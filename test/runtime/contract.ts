import { randomUUID } from 'node:crypto'
import { beforeEach, describe, expect, it } from 'vitest'
import type { Job, Runtime } from '../../shared/core/runtime.ts'
import { setValue, storeContract } from './store-contract.ts'

export interface Subject {
  runtime: Runtime
  /** Takes every waiting job. */
  received(): Promise<Job[]>
}

const bytes = (text: string) => new TextEncoder().encode(text)

/** What the engine may assume of any runtime. `create` gives an empty one. */
export function runtimeContract(create: () => Promise<Subject>) {
  let runtime: Runtime
  let received: Subject['received']
  beforeEach(async () => {
    ;({ runtime, received } = await create())
  })

  async function put(key: string, text: string, ifEtag: string | null = null) {
    const result = await runtime.bucket.put(key, bytes(text), ifEtag)
    if (result === 'conflict') throw new Error(`conflict on ${key}`)
    return result.etag
  }

  async function get(key: string, knownEtag?: string) {
    const stored = await runtime.bucket.get(key, knownEtag)
    return typeof stored === 'object' ? { text: new TextDecoder().decode(stored.body), etag: stored.etag } : stored
  }

  describe('bucket', () => {
    it('has nothing at first', async () => {
      expect(await get('ledger/service.json')).toBeUndefined()
      expect(await get('ledger/service.json', '"known"')).toBeUndefined()
      expect(await runtime.bucket.list('')).toEqual([])
    })

    it('gives back every byte, and an empty object', async () => {
      const body = Uint8Array.from({ length: 256 }, (_, byte) => byte)
      await runtime.bucket.put('bytes', body, null)
      const stored = await runtime.bucket.get('bytes')
      expect(typeof stored === 'object' && [...stored.body]).toEqual([...body])
      const etag = await put('empty', '')
      expect(await get('empty')).toEqual({ text: '', etag })
    })

    it('answers unchanged only while the ETag holds', async () => {
      const first = await put('a.json', 'one')
      expect(await get('a.json', first)).toBe('unchanged')
      const second = await put('a.json', 'two', first)
      expect(await get('a.json', first)).toEqual({ text: 'two', etag: second })
    })

    it('refuses to create twice, to write over a newer object, and to replace what is absent', async () => {
      const first = await put('a.json', 'one')
      expect(await runtime.bucket.put('a.json', bytes('again'), null)).toBe('conflict')
      await put('a.json', 'two', first)
      expect(await runtime.bucket.put('a.json', bytes('late'), first)).toBe('conflict')
      expect(await runtime.bucket.put('b.json', bytes('none'), first)).toBe('conflict')
      expect(await get('a.json')).toMatchObject({ text: 'two' })
      expect(await get('b.json')).toBeUndefined()
    })

    it('gives quick writes of one size different ETags', async () => {
      const etags = [await put('a.json', '10')]
      for (let count = 11; count < 30; count++) etags.push(await put('a.json', String(count), etags.at(-1)))
      expect(new Set(etags).size).toBe(20)
    })

    it('lists by prefix, sorted, with the ETags that get gives', async () => {
      const etags: Record<string, string> = {}
      for (const key of ['ledger/b/2.json', 'ledger/b.json', 'ledger/a.json', 'ledgers.json', 'status/a.json']) {
        etags[key] = await put(key, key)
      }
      const listing = (...keys: string[]) => keys.map((key) => ({ key, etag: etags[key] }))
      expect(await runtime.bucket.list('ledger/')).toEqual(listing('ledger/a.json', 'ledger/b.json', 'ledger/b/2.json'))
      expect(await runtime.bucket.list('ledger/b')).toEqual(listing('ledger/b.json', 'ledger/b/2.json'))
      expect(await runtime.bucket.list('history/')).toEqual([])
      expect(await runtime.bucket.list('')).toHaveLength(5)
    })

    it.each(['history/2026-01-01T00:00:00.000Z.json', 'leases/*', 'a b/100%/é+ü.json', '.hidden/__proto__'])(
      'keeps the key %s as it is',
      async (key) => {
        const etag = await put(key, 'text')
        expect(await runtime.bucket.list('')).toEqual([{ key, etag }])
        expect(await get(key)).toEqual({ text: 'text', etag })
      },
    )
  })

  describe('queue', () => {
    it('delivers more jobs than fit a batch, whole, of every type', async () => {
      const jobs: Job[] = [
        ...Array.from({ length: 12 }, (_, n): Job => ({ type: 'reconcile', scope: `target-${n}`, trace: 't' })),
        { type: 'scan', scope: 'prod', only: { kind: 'claude.agent', id: 'agent_1' }, trace: 't' },
        { type: 'rotate', scope: '*', location: 'bundles/default/key', trace: 't' },
        { type: 'notify', scope: '*', trace: 't' },
      ]
      await runtime.queue.send(jobs)
      const taken = await received()
      expect(taken).toHaveLength(jobs.length)
      expect(taken).toEqual(expect.arrayContaining(jobs))
    })

    it('delivers a job that is sent again after it was taken', async () => {
      const job: Job = { type: 'scan', scope: 'prod', trace: 't' }
      for (const _ of [1, 2]) {
        await runtime.queue.send([job])
        expect(await received()).toEqual([job])
      }
    })

    it('takes an empty list', async () => {
      await runtime.queue.send([])
      expect(await received()).toEqual([])
    })
  })

  describe('secret store', () => {
    const location = 'bundles/default/token'
    const set = (at: string, text: string) => setValue(runtime.secrets, at, text)

    storeContract(async () => ({ store: runtime.secrets, location }))

    it('sweeps just the locations asked for, its own and outside ones', async () => {
      const outside = `team/${randomUUID()}`
      const asked = [location, 'bundles/default/TOKEN', 'config/targets/admin', 'internal/key', outside]
      const versions = new Map<string, string>()
      for (const at of asked) versions.set(at, await set(at, at))
      await set(`${location}-other`, 'not asked for')

      const swept = await runtime.secrets.sweep([...asked, 'bundles/default/absent', 'team/absent'])
      expect(new Map([...swept].map(([at, { id }]) => [at, id]))).toEqual(versions)
    })
  })

  it('does not take itself or a stranger for ended', () => {
    expect(runtime.process.hasEnded(runtime.process.id)).toBe(false)
    expect(runtime.process.hasEnded('elsewhere:4194000:0')).toBe(false)
  })
}
