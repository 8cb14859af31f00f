import type { ZodType } from 'zod'
import type { Clock } from './clock.ts'
import type { Fields } from './data.ts'
import type { Fetch } from './http.ts'
import type { SecretRef } from './placeholder.ts'
import type { Secret } from './secret.ts'

/** Recorded in the ledger before anything is issued. Its id is also the value's version id in the store. */
export interface Intent {
  id: string
  at: Date
}

export interface Issued {
  /** Carries its own expiry, if it has one. */
  value: Secret
  /** Names the value to its issuer. It is kept in the ledger, so it must not be secret. */
  handle?: string
}

/**
 * Makes and revokes the values of one secret, and stores nothing. A failure that is not a refusal may still have
 * issued a value, so the caller repeats the intent only if it is `repeatable`, and otherwise revokes its `strays`.
 */
export interface Issuer {
  /** Why nothing can be issued without a person, where that is so: a sentence that ends in the command to run. */
  needsPerson?: string
  /** Issuing again for the same intent gives the same value, or leaves nothing behind. */
  repeatable?: true
  issue(intent: Intent): Promise<Issued>
  /** The handles of live values that were issued for an intent. Finds those whose reply was lost. */
  strays?(intent: Intent): Promise<string[]>
  /** Safe to repeat. It does nothing if it is not given what it revokes by, the handle or the value. */
  revoke?(issued: { id: string; handle?: string; value?: Secret }): Promise<void>
  /** Whether someone has revoked it at the issuer. */
  isRevoked?(handle: string): Promise<boolean>
}

export interface IssuerContext {
  /** Timed, size-limited and never redirected. */
  fetch: Fetch
  clock: Clock
  /** The address of the secret being issued. */
  address: string
  /** Another secret of the same bundle. */
  secret(reference: SecretRef): Promise<Secret>
}

/** One `issuer: { type }` of a `secret` declaration. */
export interface IssuerType<Settings = Fields> {
  name: string
  summary: string
  /** Strict, with `type` as a literal, and with neither defaults nor transforms. */
  schema: ZodType<Settings>
  /** The secrets that it needs to do its work. */
  needs(settings: Settings): SecretRef[]
  open(settings: Settings, context: IssuerContext): Issuer
}

export function defineIssuer<Settings>(type: IssuerType<Settings>): IssuerType {
  return type as unknown as IssuerType
}
