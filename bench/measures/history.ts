import assert from 'node:assert/strict'
import { SILENT } from '../../cli/terminal/logger.ts'
import { MINUTE } from '../../shared/core/duration.ts'
import type { DriftEvent } from '../../shared/core/event.ts'
import type { Bucket, StoredObject } from '../../shared/core/runtime.ts'
import { appendToHistory } from '../../shared/ledger/history.ts'
import { Journal } from '../../shared/ledger/journal.ts'
import { emptyPage, targetPage } from '../../shared/ledger/page.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { createEngine } from '../../shared/wiring/engine.ts'
import { openLocal } from '../../shared/wiring/local/project.ts'
import { TARGET } from '../rig/project.ts'
import { teams } from '../rig/workload.ts'
import { atMost, count, type Measure, times } from '../row.ts'

const EVENTS_OF_A_HEAL = 3
const AGENTS = 10_000
/** Each round is a run that records this many heals at once, and then as many runs that record one each. */
const HEALS_AT_ONCE = 333
const SELDOM = { address: `${TARGET}/claude.agent/seldom`, heals: 10 }
const OFTEN = { address: `${TARGET}/claude.agent/often`, heals: 100 }

/** In memory, and counts what S3 would be asked for. */
class CountingBucket implements Bucket {
  readonly #objects = new Map<string, StoredObject>()
  used = { requests: 0, listed: 0, read: 0, written: 0 }

  async get(key: string): Promise<StoredObject | undefined> {
    const object = this.#objects.get(key)
    this.used.requests++
    this.used.read += object?.body.length ?? 0
    return object
  }

  async put(key: string, body: Uint8Array, ifEtag: string | null): Promise<{ etag: string } | 'conflict'> {
    if ((this.#objects.get(key)?.etag ?? null) !== ifEtag) return 'conflict'
    const etag = `${ifEtag ?? ''}+`
    this.#objects.set(key, { body, etag })
    this.used.written += body.length
    return { etag }
  }

  async list(prefix: string): Promise<{ key: string; etag: string }[]> {
    const found = [...this.#objects].filter(([key]) => key.startsWith(prefix)).sort(([a], [b]) => (a < b ? -1 : 1))
    this.used.requests += Math.max(1, Math.ceil(found.length / 1000))
    this.used.listed += found.length
    return found.map(([key, { etag }]) => ({ key, etag }))
  }

  async costOf(work: () => Promise<unknown>): Promise<CountingBucket['used']> {
    this.used = { requests: 0, listed: 0, read: 0, written: 0 }
    await work()
    return { ...this.used }
  }
}

export const measure: Measure = async (bench) => {
  const { runtime, declared } = await openLocal((await bench.declared(teams(100))).dir, 'read')
  const costsAt = async (events: number) => {
    const bucket = await historyOf(events)
    const costOfSearch = ({ address, heals }: typeof SELDOM) =>
      bucket.costOf(async () => {
        const engine = createEngine({ runtime: { ...runtime, bucket }, declared, log: SILENT })
        let [found, cursor]: [number, string | undefined] = [0, undefined]
        do {
          const page = await history(engine, { address, limit: 1000, cursor })
          found += page.events.length
          cursor = page.cursor
        } while (cursor)
        assert.equal(found, heals * EVENTS_OF_A_HEAL, `not each event of ${address} was found`)
      })
    const [seldom, often] = [await costOfSearch(SELDOM), await costOfSearch(OFTEN)]
    return { seldom, often, heal: await bucket.costOf(() => appendToHistory(bucket, heal(SELDOM.address, 0))) }
  }
  const [small, large] = [await costsAt(10_000), await costsAt(100_000)]

  const growth = (what: string, before: number, after: number, limit: number) =>
    atMost(`History: ${what}`, after / before, limit, times, `${count(before)} to ${count(after)}`)
  const tenfold = 'among 100,000 against 10,000'
  return [
    growth(`bytes read for one address's 30 events, ${tenfold}`, small.seldom.read, large.seldom.read, 2),
    growth(`requests for the same`, small.seldom.requests, large.seldom.requests, 2),
    {
      measure: 'History: keys listed for the same',
      result: `${count(small.seldom.listed)} to ${count(large.seldom.listed)}`,
    },
    growth('bytes read for 300 events against 30, among 100,000', large.seldom.read, large.often.read, 12),
    growth(`bytes written for one heal, ${tenfold}`, small.heal.written, large.heal.written, 2),
  ]
}

async function historyOf(events: number): Promise<CountingBucket> {
  const bucket = new CountingBucket()
  const rounds = Math.round(events / (2 * HEALS_AT_ONCE * EVENTS_OF_A_HEAL))
  let minute = 0
  const anyHeal = (): DriftEvent[] => heal(`${TARGET}/claude.agent/agent-${(++minute * 7919) % AGENTS}`, minute)
  for (let round = 0; round < rounds; round++) {
    await appendToHistory(bucket, Array.from({ length: HEALS_AT_ONCE }, anyHeal).flat())
    for (let run = 0; run < HEALS_AT_ONCE; run++) await appendToHistory(bucket, anyHeal())
  }
  for (const { address, heals } of [SELDOM, OFTEN])
    for (let done = 0; done < heals; done++) await appendToHistory(bucket, heal(address, (done * minute) / heals))
  return bucket
}

function heal(address: string, minute: number): DriftEvent[] {
  const time = new Date(Date.parse('2026-01-01') + minute * MINUTE)
  const author = { clock: { now: () => time, sleep: async () => undefined }, actor: 'driftwarden', trace: 'bench' }
  const page = emptyPage()
  const journal = new Journal(author, targetPage(TARGET), page)
  const about = { address, bundle: 'default', severity: 'low' } as const
  const changes = [{ path: 'description', declared: 'Answers tickets', live: 'Changed by someone else' }]
  journal.observe([{ ...about, type: 'changed', message: 'It differs from its declaration.', changes }], () => true)
  journal.report('driftwarden.reconcile.applied', { ...about, action: 'update', message: 'Updated description.' })
  journal.observe([], () => true)
  return page.outbox.map(({ event }) => event)
}
