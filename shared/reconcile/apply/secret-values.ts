import { type Address, parseAddress, secretArgument } from '../../core/address.ts'
import type { SecretField } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import { Secret } from '../../core/secret.ts'
import { flawsIn } from '../../core/secret-flaws.ts'
import { expiryIn, pickKey } from '../../core/secret-json.ts'
import type { Sent } from '../../ledger/binding.ts'
import { isIssuedId, isNewVersion } from '../../ledger/evidence.ts'
import { type Fingerprint, fingerprinter } from '../../ledger/fingerprint.ts'
import type { LedgerRun } from '../../ledger/ledger.ts'
import { bundlePage } from '../../ledger/page.ts'
import { currentValue, isWithdrawn, type SecretRecord, versionTag, withFlawsOf } from '../../ledger/secret-record.ts'

export interface OutgoingValue {
  field: SecretField
  value: Secret
  sent: Sent
}

/** Reads each secret once, however many fields it feeds. */
export class SecretValues {
  readonly #run: LedgerRun
  readonly #fingerprint: Fingerprint
  readonly #values = new Map<SecretRecord, Promise<Secret | undefined>>()

  constructor(run: LedgerRun) {
    this.#run = run
    this.#fingerprint = fingerprinter(run.secrets)
  }

  async outgoingValue(field: SecretField, record: SecretRecord | undefined): Promise<OutgoingValue> {
    if (record && isWithdrawn(record)) return standIn(field, record)
    const name = secretArgument(field.address)
    const current = currentValue(record)
    const whole = record && current?.state === 'active' && (await this.#read(field.address, record))
    if (!whole)
      throw new UserError(`The store has no value of the secret ${name}. Run \`driftwarden secret set ${name}\`.`)

    const expiry = current.expiresAt ? new Date(current.expiresAt) : expiryIn(whole)
    const expiresAt = expiry === 'unclear' ? undefined : expiry
    const value = new Secret(pickKey(whole, { secret: name, key: field.key }).reveal(), expiresAt)
    const fingerprint = field.key || field.trait.secret === 'once' ? await this.#fingerprint(value) : undefined
    const version = versionTag(current.id)
    return {
      field,
      value,
      sent: { lineage: record.lineage, key: field.key, generation: record.generation, fingerprint, version },
    }
  }

  #read(address: Address, record: SecretRecord): Promise<Secret | undefined> {
    const value = this.#values.get(record) ?? this.#readAndNoteFlaws(address, record)
    this.#values.set(record, value)
    return value
  }

  /** A value that someone put straight into the store is first seen here. */
  async #readAndNoteFlaws(address: Address, record: SecretRecord): Promise<Secret | undefined> {
    const { secrets, ledger } = this.#run
    const current = currentValue(record)
    if (current?.origin) await this.#assertStoreAgrees(address, record)
    const value = await secrets.read(record.location, record.current)
    if (!value || !current || current.flaws || flawsIn(value).length === 0) return value
    await ledger.update(bundlePage(parseAddress(address).scope), (draft) => {
      const stored = draft.secrets.get(address)
      if (stored) draft.secrets.set(address, withFlawsOf(stored, current.id, value))
    })
    return value
  }

  /** A ledger that was restored may name a value that has since been replaced and revoked. */
  async #assertStoreAgrees(address: Address, record: SecretRecord): Promise<void> {
    const { secrets, ledger, clock } = this.#run
    const there = await secrets.current(record.location)
    if (!there || there.id === record.current) return
    // Read after the store, so that it has any rotation that is under way.
    const fresh = (await ledger.read(bundlePage(parseAddress(address).scope))).secrets.get(address) ?? record
    const known = fresh.values.find(({ id }) => id === there.id)
    if (known ? !isNewVersion(fresh, there, clock.now()) : !isIssuedId(there.id)) return
    throw new Error(`The store has moved on to another value of ${address}, so the one on record is not sent`)
  }
}

/** No platform lets a secret field be emptied, so a withdrawn value is overwritten with text that opens nothing. */
function standIn(field: SecretField, { lineage, generation }: SecretRecord): OutgoingValue {
  const text = `withdrawn-by-driftwarden-${lineage}-${generation}`
  const sent = { lineage, key: field.key, generation, fingerprint: text, version: versionTag(text) }
  return { field, value: new Secret(text), sent }
}
