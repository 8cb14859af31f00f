import type { Address } from '../../core/address.ts'
import { millisecondsSince } from '../../core/clock.ts'
import { digest, type Fields } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import { HOUR } from '../../core/duration.ts'
import type { Attempts } from '../../ledger/binding.ts'
import { recordFor } from '../observe/assess.ts'
import type { TargetState } from '../observe/target-state.ts'

export const MAX_HEALS = 5
/** Drift that returns within this time of a heal counts as that heal being undone. */
const UNDO_WINDOW = 6 * HOUR

type Failures = NonNullable<Attempts['failures']>

/** What has been tried for one piece of work on one address. */
export class Tries {
  readonly #state: TargetState
  readonly #address: Address
  readonly #goal: () => unknown
  readonly #values: () => unknown

  private constructor(state: TargetState, address: Address, goal: () => unknown, values: () => unknown) {
    this.#state = state
    this.#address = address
    this.#goal = goal
    this.#values = values
  }

  static toMatch(state: TargetState, resource: Resource, expected: Fields): Tries {
    const generations = (): unknown => resource.secrets.map((field) => recordFor(state, field)?.generation)
    return new Tries(state, resource.address, () => expected, generations)
  }

  static toRemove(state: TargetState, address: Address): Tries {
    const removal = (): string => 'removal'
    return new Tries(state, address, removal, removal)
  }

  get failures(): Failures | undefined {
    const failures = this.#attempts?.failures
    return failures && failures.work === this.#work ? failures : undefined
  }

  /** Once it is a fight, it stays one until a person steps in, since the quiet that follows is ours. */
  isFighting(now: Date, driftSince: string | undefined): boolean {
    return this.#heals(driftSince ? new Date(driftSince) : now) >= MAX_HEALS
  }

  failed(message: string, needsPerson: boolean, now: Date): void {
    const count = (this.failures?.count ?? 0) + 1
    const failures = { work: this.#work, count, at: now.toISOString(), message, needsPerson }
    this.#state.attempts.set(this.#address, { ...this.#attempts, failures })
  }

  healed(now: Date): void {
    const heals = { work: digest(this.#goal()), count: this.#heals(now) + 1, at: now.toISOString() }
    this.#state.attempts.set(this.#address, { heals })
  }

  /** A write that mended no drift clears the failures, and leaves the count of heals. */
  succeeded(): void {
    const heals = this.#attempts?.heals
    if (heals) this.#state.attempts.set(this.#address, { heals })
    else this.forget()
  }

  forget(): void {
    this.#state.attempts.delete(this.#address)
  }

  #heals(now: Date): number {
    const heals = this.#attempts?.heals
    return heals && heals.work === digest(this.#goal()) && millisecondsSince(heals.at, now) < UNDO_WINDOW
      ? heals.count
      : 0
  }

  get #attempts(): Attempts | undefined {
    return this.#state.attempts.get(this.#address)
  }

  get #work(): string {
    return digest([this.#goal(), this.#values()])
  }
}
