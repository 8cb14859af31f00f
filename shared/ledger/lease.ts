import { randomUUID } from 'node:crypto'
import * as z from 'zod'
import { timestampAfter } from '../core/clock.ts'
import { SECOND } from '../core/duration.ts'
import { UserError } from '../core/errors.ts'
import type { Run } from '../core/run.ts'
import { encode, readStored } from './stored-json.ts'

/** Covers clock skew, and the time between a request's timeout and its last possible effect. */
const MARGIN = 15 * SECOND
const POLL = SECOND / 5

const leaseSchema = z.object({
  id: z.string(),
  process: z.string(),
  actor: z.string(),
  until: z.string(),
  /** How far ahead `until` was when it was written. It holds whatever the holder's clock said. */
  termMs: z.number().optional(),
  /** How long a write of the holder may still take effect after its process has ended. */
  settleMs: z.number().optional(),
  /** When a waiter first found that the holder had ended, or that `until` was too far ahead to be true. */
  doubtedAt: z.string().optional(),
})
type Holder = z.infer<typeof leaseSchema>

export class LeaseBusy extends UserError {
  override readonly name = 'LeaseBusy'
}

export class LeaseLost extends UserError {
  override readonly name = 'LeaseLost'
}

export interface Lease {
  /** Makes sure that it will outlast one more request. */
  keep(): Promise<void>
  /** For the inside of a ledger edit, which cannot wait. */
  assertHeld(): void
  /** Keeps the next holder away for this long should the process be killed. The next `keep` stores that. */
  lingerIfKilled(milliseconds: number): void
  /** Keeps the next holder away for this long from now, however soon the work or the process ends. */
  linger(milliseconds: number): void
}

export interface LeaseTerms {
  /** `targets/NAME` or `secrets/ADDRESS`. */
  name: string
  /** The longest that one request may take. */
  requestMs: number
  /** How long to wait for another holder. By default, long enough for a dead one's lease to run out. */
  waitMs?: number
}

/** Runs `work` as the only writer of something, across every process that shares the bucket. */
export async function withLease<T>(run: Run, terms: LeaseTerms, work: (lease: Lease) => Promise<T>): Promise<T> {
  const lease = new HeldLease(run, terms)
  await lease.acquire()
  try {
    return await work(lease)
  } finally {
    await lease.release().catch((error: unknown) => {
      run.log.warn({ lease: terms.name, error: run.redactor.explain(error) }, 'a lease was left to run out')
    })
  }
}

class HeldLease implements Lease {
  readonly #run: Run
  readonly #terms: LeaseTerms
  readonly #key: string
  readonly #id = randomUUID()
  readonly #term: number
  #etag: string | null = null
  #until = 0
  #freeAt = 0
  #settleMs: number | undefined
  #storedSettleMs: number | undefined
  #renewal: Promise<void> | undefined

  constructor(run: Run, terms: LeaseTerms) {
    this.#run = run
    this.#terms = terms
    this.#key = `leases/${terms.name}.json`
    this.#term = 2 * (terms.requestMs + MARGIN)
  }

  async acquire(): Promise<void> {
    const { bucket, clock, shouldStop, progress } = this.#run
    const giveUpAt = this.#now() + (this.#terms.waitMs ?? this.#term + MARGIN)
    for (;;) {
      const stored = await readStored(bucket, this.#key, leaseSchema)
      if (!stored || this.#isFree(stored.value)) {
        this.#etag = stored?.etag ?? null
        if (await this.#write(this.#term)) return
      } else if (this.#isNewlyInDoubt(stored.value)) {
        // Stored, so that the wait need not fit into one run.
        await bucket.put(this.#key, encode({ ...stored.value, doubtedAt: clock.now().toISOString() }), stored.etag)
      } else if (this.#now() >= giveUpAt || shouldStop()) {
        const { actor, until } = stored.value
        throw new LeaseBusy(`${actor} is working on ${this.#terms.name}, with a lease until ${until}: try again later`)
      } else {
        progress(`Waiting for ${stored.value.actor} to finish with ${this.#terms.name}`, 0, 0)
        await clock.sleep(POLL)
      }
    }
  }

  async keep(): Promise<void> {
    // A renewal's answer can be so long on its way that the lease has run out again.
    while (this.#until - this.#now() < this.#terms.requestMs + MARGIN || this.#storedSettleMs !== this.#settleMs) {
      this.#renewal ??= this.#renew().finally(() => {
        this.#renewal = undefined
      })
      await this.#renewal
    }
  }

  assertHeld(): void {
    if (this.#now() >= this.#until) throw this.#lost()
  }

  lingerIfKilled(milliseconds: number): void {
    this.#settleMs = milliseconds
  }

  linger(milliseconds: number): void {
    this.lingerIfKilled(milliseconds)
    this.#freeAt = this.#now() + milliseconds
  }

  async release(): Promise<void> {
    await this.#write(this.#freeAt - this.#now())
  }

  async #renew(): Promise<void> {
    if (await this.#write(this.#term)) return
    this.#until = 0
    throw this.#lost()
  }

  async #write(term: number): Promise<boolean> {
    const { bucket, clock, process, actor } = this.#run
    const times = { until: timestampAfter(clock.now(), term), termMs: Math.max(term, 0), settleMs: this.#settleMs }
    const holder: Holder = { id: this.#id, process: process.id, actor, ...times }
    const result = await bucket.put(this.#key, encode(holder), this.#etag)
    // A write that landed can still be reported as a conflict.
    const stored =
      result === 'conflict' ? await readStored(bucket, this.#key, leaseSchema) : { ...result, value: holder }
    if (stored?.value.id !== this.#id) return false
    this.#etag = stored.etag
    // The conflict was with a waiter's note, so this write has yet to be made.
    if (stored.value.doubtedAt) return this.#write(term)
    this.#until = Date.parse(stored.value.until)
    this.#storedSettleMs = stored.value.settleMs
    return true
  }

  #isFree(holder: Holder): boolean {
    const inDoubtFor = holder.doubtedAt ? Math.max(0, this.#now() - Date.parse(holder.doubtedAt)) : 0
    return Date.parse(holder.until) <= this.#now() || inDoubtFor >= (this.#waitIfInDoubt(holder) ?? Infinity)
  }

  #isNewlyInDoubt(holder: Holder): boolean {
    const isNoted = holder.doubtedAt !== undefined && Date.parse(holder.doubtedAt) <= this.#now() + MARGIN
    return !isNoted && this.#waitIfInDoubt(holder) !== undefined
  }

  /** Undefined where `until` can be gone by. A holder with a fast clock may still be at work, so it gets its full term. */
  #waitIfInDoubt({ process, until, termMs = this.#term, settleMs = 0 }: Holder): number | undefined {
    if (this.#run.process.hasEnded(process)) return settleMs
    return Date.parse(until) > this.#now() + termMs + MARGIN ? termMs : undefined
  }

  #lost(): LeaseLost {
    return new LeaseLost(`the lease on ${this.#terms.name} ran out, so this run stopped: the next one will carry on`)
  }

  #now(): number {
    return this.#run.clock.now().getTime()
  }
}
