import { hash } from 'node:crypto'
import type { Clock } from '../server/clock.ts'

export const LIFE_SECONDS = 3600

/** The tokens that one issuer has handed out. */
export class Grants {
  readonly #expiries = new Map<string, string>()
  #issued = 0

  constructor(
    private readonly clock: Clock,
    private readonly prefix: string,
  ) {}

  issue(): { value: string; expiresAt: string } {
    const value = this.prefix + hash('sha256', `${this.prefix}${++this.#issued}`).slice(0, 36)
    const expiresAt = new Date(this.clock.now().getTime() + LIFE_SECONDS * 1000).toISOString()
    this.#expiries.set(value, expiresAt)
    return { value, expiresAt }
  }

  revoke(value: string): void {
    this.#expiries.delete(value)
  }

  accepts(value: string): boolean {
    const expiresAt = this.#expiries.get(value)
    return expiresAt !== undefined && !this.clock.hasPassed(expiresAt)
  }

  live(): string[] {
    return [...this.#expiries.keys()].filter((value) => this.accepts(value))
  }
}
