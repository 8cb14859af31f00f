import { describe, expect, it } from 'vitest'
import { FORMAT } from '../../shared/core/format.ts'
import { Ledger } from '../../shared/ledger/ledger.ts'
import { fakeClock } from '../support/fake-clock.ts'
import { MemoryBucket } from '../support/memory-runtime.ts'

const KEY = 'ledger/service.json'
const addPause = (actor: string) => (draft) => {
  draft.pauses = [...draft.pauses, { actor, at: '2027-01-01T00:00:00.000Z' }]
}
const actors = async (ledger: Ledger) => (await ledger.read('service')).pauses.map(({ actor }) => actor).sort()

function open(bucket = new MemoryBucket()) {
  return { bucket, ledger: new Ledger(bucket, fakeClock()) }
}

describe('an update', () => {
  it('loses nothing when several processes write at once', async () => {
    const { bucket, ledger } = open()
    const names = [...'abcdefgh']
    await Promise.all(names.map((name) => open(bucket).ledger.update('service', addPause(name))))
    expect(await actors(ledger)).toEqual(names)
  })

  it('shares a write with those that arrive while one is in flight', async () => {
    const { bucket, ledger } = open()
    await Promise.all(Array.from({ length: 100 }, (_, index) => ledger.update('service', addPause(String(index)))))
    expect([bucket.puts.length, (await actors(ledger)).length]).toEqual([2, 100])
  })

  it('is applied once when its write landed and was answered with a conflict', async () => {
    const { bucket, ledger } = open()
    const put = bucket.put.bind(bucket)
    bucket.put = (...args) => put(...args).then(() => 'conflict')
    await ledger.update('service', addPause('a'))
    expect(await actors(ledger)).toEqual(['a'])
  })

  it('writes nothing if it changes nothing, also in another process', async () => {
    const { bucket, ledger } = open()
    await ledger.update('service', addPause('a'))
    await open(bucket).ledger.update('service', () => undefined)
    expect(bucket.puts).toHaveLength(1)
  })

  it('that throws fails alone', async () => {
    const { ledger } = open()
    const refuse = () => {
      throw new Error('no')
    }
    const results = await Promise.allSettled(
      [addPause('a'), refuse, addPause('b')].map((edit) => ledger.update('service', edit)),
    )
    expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled'])
    expect(await actors(ledger)).toEqual(['a', 'b'])
  })
})

it.each([
  ['of a newer format', `{"format":${FORMAT + 1},"anything":true}`, 'upgrade Driftwarden'],
  ['that is cut short', '{"format":1,"writes":[', 'is damaged'],
  [
    'with a section missing',
    '{"format":1,"writes":[],"requests":[],"pauses":[],"silences":[]}',
    'is damaged at bindings',
  ],
])('refuses a page %s, and leaves it untouched', async (_name, text, message) => {
  const { bucket, ledger } = open()
  await bucket.put(KEY, Buffer.from(text), null)
  await expect(ledger.update('service', addPause('a'))).rejects.toThrow(message)
  expect(bucket.text()).toBe(`${KEY} ${text}`)
})
