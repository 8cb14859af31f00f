import { secretArgument } from '../../core/address.ts'
import { UserError } from '../../core/errors.ts'
import type { SecretField } from '../../core/estate.ts'
import type { SecretStore } from '../../core/runtime.ts'
import { Secret } from '../../core/secret.ts'
import { expiryIn, pickKey } from '../../core/secret-json.ts'
import type { Sent } from '../../ledger/binding.ts'
import { type Fingerprint, fingerprinter } from '../../ledger/fingerprint.ts'
import { currentValue, type SecretRecord } from '../../ledger/secret-record.ts'

export interface Parcel {
  field: SecretField
  value: Secret
  sent: Sent
}

/** Reads each secret once, however many fields it feeds. */
export class SecretValues {
  readonly #store: SecretStore
  readonly #fingerprint: Fingerprint
  readonly #values = new Map<SecretRecord, Promise<Secret | undefined>>()

  constructor(store: SecretStore) {
    this.#store = store
    this.#fingerprint = fingerprinter(store)
  }

  async parcelFor(field: SecretField, record: SecretRecord | undefined): Promise<Parcel> {
    const name = secretArgument(field.address)
    const current = currentValue(record)
    const whole = record && current?.state === 'active' && (await this.#read(record))
    if (!whole)
      throw new UserError(`The store has no value of the secret ${name}. Run \`driftwarden secret set ${name}\`.`)

    const expiresAt = current.expiresAt ? new Date(current.expiresAt) : expiryIn(whole)
    const value = new Secret(pickKey(whole, { secret: name, key: field.key }).reveal(), expiresAt)
    const fingerprint = field.key || field.trait.secret === 'once' ? await this.#fingerprint(value) : undefined
    return {
      field,
      value,
      sent: { lineage: record.lineage, key: field.key, generation: record.generation, fingerprint },
    }
  }

  #read(record: SecretRecord): Promise<Secret | undefined> {
    const value = this.#values.get(record) ?? this.#store.read(record.location, record.current)
    this.#values.set(record, value)
    return value
  }
}
