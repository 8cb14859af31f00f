import type { ZodType } from 'zod'
import type { Clock } from './clock.ts'
import type { Fields } from './data.ts'
import type { Fetch } from './http.ts'
import type { SecretRef } from './placeholder.ts'
import type { Verify } from './rotation-settings.ts'
import type { Secret } from './secret.ts'
import type { VaultClient } from './vault-client.ts'

/** Recorded in the ledger before anything is issued. Its id is also the value's version id in the store. */
export interface Intent {
  id: string
  at: Date
  /** What `prepare` saw just before. It is absent once the call is known to have issued nothing. */
  existing?: readonly string[]
}

export interface Issued {
  /** Carries its own expiry, if it has one. */
  value: Secret
  /** Names the value to its issuer. It is kept in the ledger, so it must not be secret. */
  handle?: string
}

/** `left_to_expire`: the issuer has said that it cannot revoke this value, so asking again is no use. */
export type Revoked = 'left_to_expire' | undefined

/**
 * Makes and revokes the values of one secret, and stores nothing. A failure that is not a refusal may still have
 * issued a value, so the caller repeats the intent only if it is `repeatable`, and otherwise revokes its `strays`.
 */
export interface Issuer {
  /** Why nothing can be issued without a person, where that is so: a sentence that ends in the command to run. */
  needsPerson?: string
  /** Issuing again for the same intent gives the same value, or leaves nothing behind. */
  repeatable?: true
  /**
   * For keys that have no name and are limited in number: the handles that exist before an intent is recorded, and why
   * there is no room for another, if there is none. `ours` are the handles that the ledger knows.
   */
  prepare?(ours: readonly string[]): Promise<{ existing: string[]; blocked?: string }>
  issue(intent: Intent): Promise<Issued>
  /** Throws unless a new value works. For a check that the secret's `verify` cannot express. */
  verify?(value: Secret): Promise<void>
  /** The handle that a value itself holds, for when the ledger has lost it. */
  handleIn?(value: Secret): string | undefined
  /** The handles of live values that were issued for an intent. Finds those whose reply was lost. */
  strays?(intent: Intent): Promise<string[]>
  /** Safe to repeat. It does nothing if it is not given what it revokes by, the handle or the value. */
  revoke?(issued: { id: string; handle?: string; value?: Secret }): Promise<Revoked>
  /** Whether someone has revoked it at the issuer. */
  isRevoked?(handle: string): Promise<boolean>
  /** Tries the issuer's own credential, and issues nothing. It gives what it found, or throws what is wrong. */
  check?(ours: readonly string[]): Promise<string>
}

export interface IssuerContext {
  /** Timed, size-limited, never redirected, and confined to the bundle's hosts. Each call renews the lease first. */
  fetch: Fetch
  clock: Clock
  /** The address of the secret being issued. */
  address: string
  /** Another secret of the same bundle. */
  secret(reference: SecretRef): Promise<Secret>
  /** Makes a secret of a value, and has it hidden wherever it is echoed. */
  protect(value: string): Secret
  /** A client that has not logged in yet, for one of `vault_servers`. */
  vault(server: string): VaultClient
  /** To be called before each request that does not go through `fetch` or `vault`. */
  keepLease(): Promise<void>
}

/** All that an issuer can touch with some settings. Its bundle must be granted each. */
export interface Reach {
  urls?: string[]
  vaultServer?: string
  iamUser?: string
}

/** A `verify` that an issuer supplies. It can say a little more than a declaration can. */
export interface IssuerVerify extends Verify {
  /** Other secrets that the request needs, by header. */
  headers?: Record<string, SecretRef>
  /** For a service whose new keys take a while to work. There is a second between tries. */
  tries?: number
}

/** One `issuer: { type }` of a `secret` declaration. */
export interface IssuerType<Settings = Fields> {
  name: string
  summary: string
  /** Strict, with `type` as a literal, and with neither defaults nor transforms. */
  schema: ZodType<Settings>
  /** The secrets that it needs to do its work. */
  needs(settings: Settings): SecretRef[]
  reach(settings: Settings): Reach
  /** Stands in where the secret has no `verify` of its own. */
  verify?(settings: Settings): IssuerVerify
  open(settings: Settings, context: IssuerContext): Issuer
}

export function defineIssuer<Settings>(type: IssuerType<Settings>): IssuerType {
  return type as unknown as IssuerType
}
