import { expect, it } from 'vitest'
import * as z from 'zod'
import { pageFrom, pageSchema } from '../../shared/ledger/page.ts'
import { mapTimes } from '../../shared/ledger/page-times.ts'

const IS_TIME = /^(at|time|since|until|first_seen)$|[a-z](At|Since|Until)$/

/** A value with every optional key, in which each time is its own path. */
function sample(schema, path: string) {
  const { properties, items, additionalProperties: entry, anyOf = schema.oneOf } = schema
  if (anyOf) return sample(anyOf[0], path)
  if (items) return [sample(items, path)]
  if (properties)
    return Object.fromEntries(Object.entries(properties).map(([key, one]) => [key, sample(one, `${path}.${key}`)]))
  if (entry) return { key: sample(entry, path) }
  return schema.type === 'string' && IS_TIME.test(path.split('.').at(-1)) ? `time${path}` : 'text'
}

it("reaches every time that a page can hold, bar the platforms' own", () => {
  const page = sample(z.toJSONSchema(pageSchema, { unrepresentable: 'any' }), '')
  expect(JSON.stringify(mapTimes({ ...page, ...pageFrom(page) }, () => 'reached')).match(/time\.[\w.]+/g)).toEqual([
    'time.bindings.createdAt',
    'time.bindings.sent.at',
    // It is part of an event, which is sent as it was written.
    'time.outbox.event.data.first_seen',
    // Nothing is decided by these. One that lies in the future vouches for nothing, and the next scan replaces it.
    'time.comparisons.at',
    'time.readAt',
    'time.renames.at',
  ])
})
