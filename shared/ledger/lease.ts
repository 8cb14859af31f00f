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

const leaseSchema = z.object({ id: z.string(), process: z.string(), actor: z.string(), until: z.string() })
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
  /** Keeps the next holder away for this long from now, however soon the work ends. */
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
    while (this.#until - this.#now() < this.#terms.requestMs + MARGIN) {
      this.#renewal ??= this.#renew().finally(() => {
        this.#renewal = undefined
      })
      await this.#renewal
    }
  }

  assertHeld(): void {
    if (this.#now() >= this.#until) throw this.#lost()
  }

  linger(milliseconds: number): void {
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
    const holder: Holder = { id: this.#id, process: process.id, actor, until: timestampAfter(clock.now(), term) }
    const result = await bucket.put(this.#key, encode(holder), this.#etag)
    // A write that landed can still be reported as a conflict.
    const stored =
      result === 'conflict' ? await readStored(bucket, this.#key, leaseSchema) : { ...result, value: holder }
    if (stored?.value.id !== this.#id) return false
    this.#etag = stored.etag
    this.#until = Date.parse(stored.value.until)
    return true
  }

  #isFree(holder: Holder): boolean {
    return Date.parse(holder.until) <= this.#now() || this.#run.process.hasEnded(holder.process)
  }

  #lost(): LeaseLost {
    return new LeaseLost(`the lease on ${this.#terms.name} ran out, so this run stopped: the next one will carry on`)
  }

  #now(): number {
    return this.#run.clock.now().getTime()
  }
}
