import { canonicalJson } from '../../core/data.ts'
import { defineKind, type Note, type Reader } from '../../core/kind.ts'
import { someOf } from '../../core/text.ts'
import { type Assertions, assertionsSchema, failuresOn, type ReadStatus } from './assertions.ts'
import type { HalosClient } from './client.ts'
import type { Status, StatusRoute } from './replies.ts'

const route = assertionsSchema.keyof()

export const check = defineKind<HalosClient, Assertions>({
  name: 'halos.check',
  summary: "Assertions about Halos's status. It reads, and never writes.",
  schema: assertionsSchema,
  traits: {},
  normalise: (declared) => declared,
  identity: canonicalJson,
  recognisedBy: 'identity',
  removals: [],
  onlyAsserts: () => true,
  list: async () => [],

  async check(reader, spec) {
    const assertions = assertionsSchema.parse(spec)
    const read: ReadStatus = (name) => reader.once(loadStatus, name) as Promise<Status[typeof name]>
    const notes = route.options.map(async (name) => noteOn(name, await failuresOn(name, assertions[name], read)))
    return (await Promise.all(notes)).flat()
  },
})

function loadStatus({ client }: Reader<HalosClient>, name: string): Promise<unknown> {
  return client.status(route.parse(name))
}

function noteOn(name: StatusRoute, failures: readonly string[]): Note[] {
  if (failures.length === 0) return []
  return [{ type: 'unhealthy', message: `The ${name} check fails: ${someOf(failures, 8)}.` }]
}
