import { inspect } from 'node:util'
import { isFields, mapValues } from './data.ts'

export const REDACTED = '[redacted]'

/** A secret value. It prints and serialises as `[redacted]`, and is opened only where a request is built. */
export class Secret {
  readonly #value: string
  readonly expiresAt: Date | undefined

  constructor(value: string, expiresAt?: Date) {
    this.#value = value
    this.expiresAt = expiresAt
  }

  reveal(): string {
    return this.#value
  }

  toString(): string {
    return REDACTED
  }

  toJSON(): string {
    return REDACTED
  }

  [inspect.custom](): string {
    return REDACTED
  }
}

export type Revealed<T> = T extends Secret ? string : T extends object ? { [K in keyof T]: Revealed<T[K]> } : T

/** Opens every secret in a request body. */
export function revealAll<T>(body: T): Revealed<T>
export function revealAll(body: unknown): unknown {
  if (body instanceof Secret) return body.reveal()
  if (Array.isArray(body)) return body.map(revealAll)
  return isFields(body) ? mapValues(body, revealAll) : body
}
