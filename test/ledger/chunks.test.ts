import { describe, expect, it } from 'vitest'
import { DAY } from '../../shared/core/duration.ts'
import { collectChunks, KEPT_DAYS } from '../../shared/ledger/collect-chunks.ts'
import { Journal } from '../../shared/ledger/journal.ts'
import { Ledger } from '../../shared/ledger/ledger.ts'
import { emptyPage, plainPage } from '../../shared/ledger/page.ts'
import { Random } from '../simulation/random.ts'
import { MemoryBucket } from '../support/memory-runtime.ts'

const [PAGE, HEAD] = ['targets/prod', 'ledger/targets/prod.json']
const binding = (id) => ({ bundle: 'default', mode: 'auto', id: String(id) })
const asJson = (page) => JSON.parse(JSON.stringify({ ...plainPage(page), writes: [] }))

async function estate(size: number) {
  const bucket = new MemoryBucket()
  const clock = { time: Date.parse('2027-01-01'), now: () => new Date(clock.time), sleep: async () => undefined }
  const cold = () => new Ledger(bucket, clock)
  const ledger = cold()
  const rebind = (id) =>
    ledger.update(PAGE, ({ bindings }) => {
      for (let index = 0; index < size; index++) bindings.set(`agent-${index}`, binding(id))
    })
  await rebind('first')
  const chunks = () => [...bucket.objects.keys()].filter((key) => key.startsWith('ledger/chunks/'))
  const collect = () => collectChunks({ bucket, clock, shouldStop: () => false })
  const daysPass = async (days) => {
    for (let day = 0; day < days; day++, clock.time += DAY) await collect()
  }
  return { bucket, clock, ledger, cold, rebind, chunks, collect, daysPass }
}

describe('a large page', () => {
  it('takes as many bytes for a change among 20,000 bindings as among 2,000', async () => {
    const bytesFor = async (size) => {
      const { bucket, ledger } = await estate(size)
      const before = bucket.puts.length
      for (let index = 0; index < 300; index++)
        await ledger.update(PAGE, ({ bindings }) => void bindings.set(`agent-${index}`, binding('healed')))
      return bucket.puts.slice(before).reduce((sum, { bytes }) => sum + bytes, 0)
    }
    expect((await bytesFor(20_000)) / (await bytesFor(2000))).toBeLessThan(1.05)
  })

  it('is read again without the chunks that a reader has', async () => {
    const { bucket, ledger, cold } = await estate(5000)
    await cold().update(PAGE, ({ bindings }) => void bindings.set('agent-1', binding('healed')))
    const [keys, get] = [[], bucket.get.bind(bucket)]
    bucket.get = (key, etag) => keys.push(key) && get(key, etag)
    expect((await ledger.read(PAGE)).bindings.get('agent-1').id).toBe('healed')
    expect(keys).toEqual([HEAD])
  })

  it.each([1, 2, 3])(
    'gives back what several writers put in, with lists in their order, with seed %i',
    async (seed) => {
      const random = new Random(seed)
      const { bucket, clock } = await estate(0)
      const writers = [0, 1].map(() => new Ledger(bucket, clock, 2))
      for (let step = 0; step < 150; step++) {
        const key = `agent-${random.pick([...'abcdefghijkl'])}`
        let expected: unknown
        await random.pick(writers).update(PAGE, (draft) => {
          if (random.chance(0.3)) draft.bindings.delete(key)
          else draft.bindings.set(key, binding(step))
          new Journal({ clock, actor: 'test', trace: 'test' }, PAGE, draft).renamed([{ from: key, to: `${step}` }])
          if (random.chance(0.5)) draft.outbox = draft.outbox.filter(() => random.chance(0.8))
          if (random.chance(0.1)) draft.outbox.reverse()
          draft.spent = [...(draft.spent ?? []), `fingerprint-${step}`]
          expected = asJson(draft)
        })
        expect(asJson(await new Ledger(bucket, clock).read(PAGE))).toEqual(expected)
      }
    },
  )

  it('of format 1 stays whole, wherever its first write is cut off', async () => {
    const bindings = Object.fromEntries(Array.from({ length: 4500 }, (_, index) => [`agent-${index}`, binding(index)]))
    const released = Buffer.from(JSON.stringify({ format: 1, ...plainPage(emptyPage()), bindings }))
    for (const allowed of [0, 1, 2, 3, 4]) {
      const { bucket, cold, chunks } = await estate(0)
      await bucket.put(HEAD, released, null)
      let puts = 0
      const put = bucket.put.bind(bucket)
      bucket.put = (...call) => (puts++ < allowed ? put(...call) : Promise.reject(new Error('killed')))
      await cold()
        .update(PAGE, (draft) => void Object.assign(draft, { revision: 1 }))
        .catch(() => undefined)
      const page = await cold().read(PAGE)
      expect([page.revision, chunks().length]).toEqual([allowed === 4 ? 1 : undefined, Math.min(allowed, 3)])
      expect(page.bindings.toJSON()).toEqual(bindings)
    }
  })

  it('is damaged while a chunk is missing, and sound as soon as that is back', async () => {
    const { bucket, cold, chunks } = await estate(2500)
    const [ledger, key] = [cold(), chunks()[1]]
    const chunk = bucket.objects.get(key)
    bucket.objects.delete(key)
    const damage = await ledger.read(PAGE).catch((error) => error)
    expect(damage.message).toBe(`${key} is missing from the bucket: run \`driftwarden recover\``)
    expect((await ledger.earlier(PAGE)).page.bindings.size).toBe(2500)
    bucket.kept.delete(key)
    expect(Object.keys((await ledger.salvage(damage)).bindings)).toHaveLength(2000)
    bucket.objects.set(key, chunk)
    expect([(await ledger.read(PAGE)).bindings.size, ledger.knownDamaged()]).toEqual([2500, []])
  })
})

it('salvages no right to prune from beneath a chunk that is lost, which may have taken the binding out', async () => {
  const { bucket, cold, ledger, chunks } = await estate(100)
  await ledger.update(PAGE, ({ bindings }) => void bindings.set('agent-0', { ...binding('first'), prune: true }))
  bucket.objects.delete(chunks()[0])
  const salvaged = await ledger.salvage(
    await cold()
      .read(PAGE)
      .catch((error) => error),
  )
  expect(salvaged.bindings['agent-0']).toEqual(binding('first'))
})

describe('collecting chunks', () => {
  it('keeps what a head of 30 days ago names, and then deletes it and nothing else', async () => {
    const { bucket, cold, rebind, chunks, daysPass } = await estate(100)
    const [old, [oldChunk]] = [bucket.objects.get(HEAD), chunks()]
    await rebind('second')
    await daysPass(31)
    expect((await cold().reopen(PAGE, old.body)).bindings.get('agent-0').id).toBe('first')
    await daysPass(2)
    expect(chunks()).toHaveLength(1)
    expect(chunks()).not.toContain(oldChunk)
    expect((await cold().read(PAGE)).bindings.get('agent-0').id).toBe('second')
  })

  it('spares what a restored head names again', async () => {
    const { bucket, cold, rebind, daysPass } = await estate(100)
    const old = bucket.objects.get(HEAD)
    await rebind('second')
    await daysPass(30)
    bucket.objects.set(HEAD, old)
    await daysPass(2 * KEPT_DAYS)
    expect((await cold().read(PAGE)).bindings.get('agent-0').id).toBe('first')
  })

  it('is not hurried by a clock that is 400 days fast', async () => {
    const { clock, rebind, chunks, collect, daysPass } = await estate(100)
    await rebind('second')
    await daysPass(2)
    clock.time += 400 * DAY
    await collect()
    clock.time -= 400 * DAY
    await daysPass(25)
    expect(chunks()).toHaveLength(2)
    await daysPass(10)
    expect(chunks()).toHaveLength(1)
  })

  it('deletes nothing of a page whose head is damaged', async () => {
    const { bucket, chunks, daysPass } = await estate(100)
    await bucket.put(HEAD, Buffer.from('{'), bucket.objects.get(HEAD).etag)
    await daysPass(2 * KEPT_DAYS)
    expect(chunks()).toHaveLength(1)
  })
})
