import { parseAddress } from '../core/address.ts'
import { groupBy } from '../core/data.ts'
import type { DesiredState } from '../core/desired-state.ts'
import type { Resolution } from '../core/event.ts'
import type { Finding } from '../core/finding.ts'
import { readCadence } from '../ledger/cadence.ts'
import { Journal } from '../ledger/journal.ts'
import { bundlePage } from '../ledger/page.ts'
import { type SecretFacts, secretFindings } from '../rotation/findings.ts'
import { whyTooShortLived } from '../rotation/lifetime.ts'
import { whyOnlyAPerson } from './connect.ts'
import { readConsumers } from './consumers.ts'
import { dropFailedRotations } from './drop-rotations.ts'
import { alertAbout, type Engine, readSecretRecords } from './engine.ts'
import { findLeftBehind } from './left-behind.ts'
import type { SecretScope } from './secret-scope.ts'
import { secretUsers } from './secret-users.ts'
import { recordDigests } from './value-digests.ts'

/** Records the findings about secrets, and gives the targets that have a consumer behind. */
export async function reviewSecrets(engine: Engine, desired: DesiredState, scope: SecretScope): Promise<Set<string>> {
  await recordDigests(engine, desired, await readSecretRecords(engine, desired, scope.bundles))
  const records = await readSecretRecords(engine, desired, scope.bundles)
  const consumersOf = await readConsumers(engine, desired, records)
  const addresses = new Set([...desired.secrets.keys(), ...records.keys()])
  const byBundle = groupBy(addresses, (address) => parseAddress(address).scope)
  const users = secretUsers(desired, engine.catalog)
  const leftBehind = await findLeftBehind(engine, desired, records)
  const cadence = await readCadence(engine, desired)
  const behind = new Set<string>()
  const watched = new Set(
    [...desired.secrets.values()].flatMap(({ address, owner, movedFrom }) => [address, owner, movedFrom]),
  )
  // What is said of a secret's old values goes on being checked after its declaration has gone.
  const resolutionOf = ({ address, type }: Finding): Resolution | undefined =>
    (type === 'missing' || type === 'expiring') && !watched.has(address) ? 'unwatched' : undefined

  for (const bundle of scope.bundles) {
    const allFacts = await Promise.all(
      (byBundle.get(bundle) ?? []).map(async (address): Promise<SecretFacts> => {
        const [secret, record] = [desired.secrets.get(address), records.get(address)]
        const needsPerson = await whyOnlyAPerson({ ...engine, signedIn: false }, desired, address)
        return {
          address,
          bundle,
          secret,
          record,
          consumers: consumersOf(record),
          users: users.get(address) ?? [],
          needsPerson,
          isLeftBehind: leftBehind.has(address),
          tooShortLived: record && whyTooShortLived(record, cadence, engine.secrets.pace?.(record.location)),
        }
      }),
    )
    const drafts = allFacts.flatMap((facts) => secretFindings(facts, engine.clock.now()))
    const name = bundlePage(bundle)
    const page = await engine.ledger.update(name, (draft) => {
      // Whoever changed a record since it was read will review it too, and knows better.
      const changed = [...draft.secrets].some(
        ([address, { generation }]) => generation !== records.get(address)?.generation,
      )
      if (changed) return
      const journal = new Journal(engine, name, draft)
      journal.observe(drafts, () => true, resolutionOf)
      dropFailedRotations(journal, draft, desired)
    })
    await alertAbout(engine, page)
    for (const { consumers, record } of allFacts) {
      for (const { address, generation } of consumers)
        if (generation < (record?.generation ?? 0)) behind.add(parseAddress(address).scope)
    }
  }
  return behind
}
