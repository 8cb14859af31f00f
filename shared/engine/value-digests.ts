import { parseAddress } from '../core/address.ts'
import { groupBy } from '../core/data.ts'
import type { DesiredState } from '../core/desired-state.ts'
import { isCredential } from '../core/mask.ts'
import { memoisedLast } from '../core/memo.ts'
import { inParallel } from '../core/parallel.ts'
import { fieldsAsWritten } from '../core/redactor.ts'
import type { Secret } from '../core/secret.ts'
import { expiryIn } from '../core/secret-json.ts'
import { secretLocation } from '../core/secret-location.ts'
import { digestOf, type KnownDigest, keyedHash, NO_VALUES, SHORTEST, ValueFinder } from '../core/value-digest.ts'
import { loadKey } from '../ledger/fingerprint.ts'
import { bundlePage } from '../ledger/page.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { amend } from '../rotation/transitions.ts'
import type { Engine } from './engine.ts'
import { renewedSecrets, secretUsers } from './secret-users.ts'

/** Under the one prefix that a scan may read. No secret of a config can have this name. */
const DIGEST_KEY = {
  location: secretLocation({ config: 'targets' }, '_digest-key'),
  version: 'driftwarden-digest-key-000000000001',
}

const lastDigests = memoisedLast<KnownDigest[]>()

/**
 * Knows every value that has a digest, those of a bundle that is no longer configured included, since they may still
 * work. It reads no value, and the key only if there are any.
 */
export async function valueFinder({ secrets, ledger }: Engine, records: SecretRecords): Promise<ValueFinder> {
  const { sound } = await ledger.pages(bundlePage(''))
  const tables = [...sound.values()].map((page) => page.secrets)
  const digests = lastDigests(ledger, [records, ...tables.flatMap(({ layers }) => layers)], () =>
    [...new Map([...tables.flatMap((table) => [...table]), ...records])].flatMap(([secret, { values }]) =>
      values.flatMap(({ id, digests }) => (digests?.parts ?? []).map((part) => ({ ...part, secret, version: id }))),
    ),
  )
  const key = digests.length > 0 && (await secrets.read(DIGEST_KEY.location, DIGEST_KEY.version))
  return key ? new ValueFinder(key, digests) : NO_VALUES
}

/**
 * Reads each working value once, and records what a scan may not read for itself: its digests and, of a supplied one,
 * the expiry that it states. With `recheck`, it also reads those whose key has been lost.
 */
export async function recordDigests(
  engine: Engine,
  desired: DesiredState,
  records: SecretRecords,
  recheck = false,
): Promise<void> {
  const working = [...records].flatMap(([address, { location, values, current }]) =>
    values
      .filter(({ id, state, origin }) => state === 'active' && (origin || id === current))
      .map((value) => ({ address, location, value })),
  )
  if (!working.some(({ value }) => recheck || !value.digests)) return
  try {
    const key = await loadKey(engine.secrets, DIGEST_KEY)
    const keyId = keyedHash(key, 'id').slice(0, 6)
    const lacking = working.filter(({ value }) => value.digests?.key !== keyId)
    const users = lacking.length > 0 ? secretUsers(desired, engine.catalog) : undefined
    const renewed = lacking.length > 0 ? renewedSecrets(desired) : undefined
    const digested = await inParallel(lacking, async ({ address, location, value: { id, origin } }) => {
      const value = engine.shouldStop() ? undefined : await engine.secrets.read(location, id).catch(warn(engine))
      if (!value) return []
      const parts = partsOf(value, users?.get(address) ?? []).map((text) => digestOf(key, text))
      const expiry = origin || renewed?.has(address) ? undefined : expiryIn(value)
      const expiresAt = expiry instanceof Date ? expiry.toISOString() : undefined
      return [{ address, id, facts: { digests: { key: keyId, parts }, expiresAt } }]
    })
    for (const [bundle, ofBundle] of groupBy(digested.flat(), ({ address }) => parseAddress(address).scope)) {
      await engine.ledger.update(bundlePage(bundle), (draft) => {
        for (const { address, id, facts } of ofBundle) {
          const record = draft.secrets.get(address)
          // What a person gave with `--expires` outranks what the value says.
          const { expiresAt = facts.expiresAt } = record?.values.find((value) => value.id === id) ?? {}
          if (record) draft.secrets.set(address, amend(record, id, { ...facts, expiresAt }))
        }
      })
    }
  } catch (error) {
    warn(engine)(error)
  }
}

/** It must not hold up a rotation, and the next run tries again. */
function warn({ log, redactor }: Engine): (error: unknown) => undefined {
  return (error) => void log.warn({ error: redactor.explain(error) }, 'a value is not yet looked for in live text')
}

/** Of a JSON value, the fields that are sent or are named as credentials. The rest may be URLs and dates. */
function partsOf(value: Secret, users: readonly { key?: string }[]): string[] {
  const text = value.reveal()
  const fields = Object.entries(fieldsAsWritten(text) ?? {}).flatMap(([name, field]) =>
    typeof field === 'string' && (isCredential(field, name) || users.some(({ key }) => key === name)) ? field : [],
  )
  return [...new Set([text, ...fields].map((part) => part.trim()))].filter(({ length }) => length >= SHORTEST)
}
