import type { Address } from '../../core/address.ts'
import { readConsumers } from '../../engine/consumers.ts'
import { assertBundleExists, type Engine, readSecretRecords } from '../../engine/engine.ts'
import { currentValue, recordOf } from '../../ledger/secret-record.ts'
import { supersededValues } from '../../rotation/retire.ts'
import { nextRotation } from '../../rotation/schedule.ts'
import { pendingValue } from '../../rotation/transitions.ts'

export interface SecretSummary {
  address: Address
  name: string
  bundle: string
  location: string
  /** An issuer's type or the owning kind; absent where someone else supplies the value. */
  issuer?: string
  state: 'empty' | 'current' | 'rotating' | 'revoked'
  generation: number
  createdAt?: string
  nextRotation?: string
  expiresAt?: string
  /** Older values that still work. */
  overlapping: number
  consumers: { address: Address; path: string; generation: number; behind: boolean }[]
}

/** From the ledger alone, so it needs no access to the store. */
export async function listSecrets(engine: Engine, { bundle }: { bundle?: string } = {}): Promise<SecretSummary[]> {
  const desired = await engine.declared.load()
  assertBundleExists(desired.config, bundle)
  const records = await readSecretRecords(engine, desired)
  const consumersOf = await readConsumers(engine, desired, records)
  return [...desired.secrets.values()]
    .filter((secret) => secret.bundle === (bundle ?? secret.bundle))
    .map((secret): SecretSummary => {
      const { address, name, origin } = secret
      const record = recordOf(records, secret)
      const current = currentValue(record)
      const generation = record?.generation ?? 0
      return {
        address,
        name,
        bundle: secret.bundle,
        location: engine.secrets.describe(secret.location),
        issuer: origin && ('kind' in origin ? origin.kind : origin.issuer),
        state: pendingValue(record)
          ? 'rotating'
          : !current
            ? 'empty'
            : current.state === 'active'
              ? 'current'
              : 'revoked',
        generation,
        createdAt: current?.createdAt,
        nextRotation: nextRotation(secret, record)?.at.toISOString(),
        expiresAt: current?.expiresAt,
        overlapping: record ? supersededValues(record).length : 0,
        consumers: consumersOf(record).map((consumer) => ({ ...consumer, behind: consumer.generation < generation })),
      }
    })
}
