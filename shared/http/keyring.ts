import { createHash, timingSafeEqual } from 'node:crypto'
import { HTTPException } from 'hono/http-exception'
import type { Config } from '../core/desired-state.ts'
import { SECOND } from '../core/duration.ts'
import { RemoteError, UserError } from '../core/errors.ts'
import type { CredentialRef } from '../core/placeholder.ts'
import type { Secret } from '../core/secret.ts'
import { credential } from '../engine/credentials.ts'
import type { Engine } from '../engine/engine.ts'
import { Recent } from './recent.ts'

/** A new key counts within this time. */
export const KEY_REFRESH = 10 * SECOND

/** Something in `driftwarden.yaml` that callers are checked against. */
export interface Key {
  /** A key with none lets nobody in. */
  reference: CredentialRef | undefined
}

/** `unusable` lasts until someone mends it. `unavailable` is an outage, which says nothing about the caller. */
type Reading<T> = T | 'unusable' | 'unavailable'

/**
 * The keys that callers are checked against. Reads of the bucket and the secret store are paid for, so a caller is
 * first checked against memory. Only one who passes causes a read, which shuts out a replaced key at once.
 */
export class Keyring {
  readonly #configs = new Recent<Reading<Config>>()
  readonly #values = new Recent<Reading<Secret>>()

  /** The first of the chosen keys that `fits` what the caller sent. One that cannot be read shuts out only its own callers. */
  async find<K extends Key>(
    engine: Engine,
    choose: (config: Config) => K[],
    fits: (value: Secret, key: K) => boolean,
  ): Promise<(K & { value: Secret }) | undefined> {
    const search = async (maxAge: number, among: typeof choose): Promise<(K & { value: Secret }) | undefined> => {
      const config = await this.config(engine, maxAge)
      const keys = config ? among(config) : []
      const values = await Promise.all(keys.map(({ reference }) => this.#read(engine, reference, maxAge)))
      for (const [at, key] of keys.entries()) {
        const value = values[at]
        if (typeof value === 'object' && fits(value, key)) return { ...key, value }
      }
      if (values.includes('unavailable')) throw outage()
      return undefined
    }
    const remembered = await search(KEY_REFRESH, choose)
    const isRemembered = ({ reference }: K): boolean => nameOf(reference) === nameOf(remembered?.reference)
    return remembered && search(0, (config) => choose(config).filter(isRemembered))
  }

  /** As it was a moment ago. Undefined while there is no usable `driftwarden.yaml`. */
  async config(engine: Engine, maxAge = KEY_REFRESH): Promise<Config | undefined> {
    return usable(await this.#configs.get(engine, '', maxAge, () => reading(engine, engine.declared.config())))
  }

  /** As it was a moment ago. Undefined if it has no value, or may not be read. */
  async value(engine: Engine, reference: CredentialRef): Promise<Secret | undefined> {
    return usable(await this.#read(engine, reference, KEY_REFRESH))
  }

  async #read(engine: Engine, reference: CredentialRef | undefined, maxAge: number): Promise<Reading<Secret>> {
    if (!reference) return 'unusable'
    const read = (): Promise<Reading<Secret>> => reading(engine, credential(engine, 'http', reference))
    const value = await this.#values.get(engine, nameOf(reference), maxAge, read)
    // Another request may have read it, and each has its own redactor.
    return typeof value === 'object' ? engine.redactor.remember(value) : value
  }
}

function nameOf(reference: CredentialRef | undefined): string {
  return JSON.stringify(reference ?? null)
}

/** The caller is not known yet, so only the log has the cause. */
function reading<T>({ log, redactor, trace }: Engine, read: Promise<T>): Promise<Reading<T>> {
  return read.catch((error: unknown) => {
    log.warn({ trace, error: redactor.explain(error) }, 'a key could not be read, so it lets nobody in')
    return error instanceof UserError || (error instanceof RemoteError && !error.passing) ? 'unusable' : 'unavailable'
  })
}

function usable<T extends object>(value: Reading<T>): T | undefined {
  if (value === 'unavailable') throw outage()
  return value === 'unusable' ? undefined : value
}

function outage(): HTTPException {
  return new HTTPException(503, { message: 'the keys that callers are checked against could not be read: try again' })
}

/** Takes the same time wherever the two differ. Hashing first hides their lengths too. */
export function isSameText(a: string, b: string): boolean {
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest()
  return timingSafeEqual(hash(a), hash(b))
}
