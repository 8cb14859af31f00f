import { createHmac, randomBytes } from 'node:crypto'
import type { SecretStore } from '../core/runtime.ts'
import { Secret } from '../core/secret.ts'

const FINGERPRINT_KEY = { location: 'internal/fingerprint-key', version: 'driftwarden-fingerprint-key-00000001' }

/** Tells whether two values are the same, and nothing else: its key rests in the secret store. */
export type Fingerprint = (value: Secret) => Promise<string>

export function fingerprinter(store: SecretStore): Fingerprint {
  let key: Promise<Secret> | undefined
  return async (value) => {
    key ??= loadKey(store, FINGERPRINT_KEY)
    return createHmac('sha256', (await key).reveal())
      .update(value.reveal())
      .digest('hex')
      .slice(0, 16)
  }
}

/** A random key, made by whoever first needs it. */
export async function loadKey(
  store: SecretStore,
  { location, version }: { location: string; version: string },
): Promise<Secret> {
  const existing = await store.read(location, version)
  if (existing) return existing
  const fresh = new Secret(randomBytes(32).toString('base64url'))
  try {
    await store.stage(location, version, fresh)
    return fresh
  } catch (error) {
    // A version takes one value only, so of two first runs one wins, and the other reads its key.
    const winner = await store.read(location, version)
    if (winner) return winner
    throw error
  }
}
