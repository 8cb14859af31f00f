import { type Address, parseAddress } from '../core/address.ts'
import { groupBy } from '../core/data.ts'
import { type DeclaredSecret, type Estate, mintingTarget } from '../core/estate.ts'
import { inParallel } from '../core/parallel.ts'
import { pauseOn } from '../ledger/controls.ts'
import { Journal } from '../ledger/journal.ts'
import { bundlePage, type Page } from '../ledger/page.ts'
import type { SecretRecord, SecretRecords } from '../ledger/secret-record.ts'
import { withCustody } from '../rotation/custody.ts'
import { type Standing, secretFindings } from '../rotation/findings.ts'
import { findArrivals, recordArrivals } from '../rotation/notice.ts'
import { hasMoved, relocate } from '../rotation/relocate.ts'
import { dropIfRevoked, noteReleases, pastOverlap, retire, revokeDoomed } from '../rotation/retire.ts'
import { abandon, pendingValue } from '../rotation/transitions.ts'
import { whyOnlyAPerson, withIssuers } from './connect.ts'
import { readConsumers } from './consumers.ts'
import { type Engine, readSecretRecords, servicePage } from './engine.ts'
import { alertAbout } from './visit.ts'

// The parts of looking after secrets that come before and after a rotation.

export interface SecretScope {
  bundles: readonly string[]
  only?: Address
  /** Secrets to read directly, since a sweep of the store may lag by minutes. */
  suspects?(secret: DeclaredSecret, record: SecretRecord | undefined): boolean
}

export function secretsIn({ secrets }: Estate, { bundles, only }: SecretScope): DeclaredSecret[] {
  return [...secrets.values()].filter(
    ({ bundle, address }) => bundles.includes(bundle) && address === (only ?? address),
  )
}

/** Carries out renames, and records each new value that someone else has put in the store. */
export async function noticeSecrets(engine: Engine, estate: Estate, scope: SecretScope): Promise<SecretRecords> {
  const secrets = secretsIn(estate, scope)
  let records = await readSecretRecords(engine, estate)
  const moved = secrets.filter((secret) => hasMoved(secret, records))
  if (moved.length > 0) {
    await inParallel(moved, (secret) => relocate(withIssuers(engine, estate), secret))
    records = await readSecretRecords(engine, estate)
  }
  const isSuspect = (secret: DeclaredSecret): boolean => scope.suspects?.(secret, records.get(secret.address)) ?? false
  await recordArrivals(engine, secrets, await findArrivals(engine, secrets, records, isSuspect))
  return readSecretRecords(engine, estate)
}

/** Starts the overlap of old values that nobody holds, and revokes those that are past it, leaked or given up. */
export async function retireSecrets(engine: Engine, estate: Estate, scope: SecretScope): Promise<void> {
  const { clock, ledger } = engine
  const service = await servicePage(engine)
  const records = await readSecretRecords(engine, estate)
  const consumersOf = await readConsumers(engine, estate, records)
  const run = withIssuers(engine, estate)

  for (const bundle of scope.bundles) {
    const page = await ledger.update(bundlePage(bundle), (draft) => {
      for (const [address, record] of Object.entries(draft.secrets)) {
        // Consumers were counted for the generations known then. A later one has yet to be delivered.
        if (record.generation === records.get(address)?.generation) {
          draft.secrets[address] = noteReleases(record, consumersOf(record), clock.now())
        }
      }
    })
    await inParallel(Object.entries(page.secrets), async ([address, record]) => {
      const secret = estate.secrets.get(address)
      if (!secret && !estate.broken.has(bundle)) await dropIfRevoked(run, { address, bundle }, record)
      const mayRetire =
        secret?.policy.mode !== 'observe' &&
        !isPaused(service, record) &&
        pastOverlap(record, secret?.overlap, clock.now()).length > 0
      const stranded = !secret?.origin && !estate.broken.has(bundle) && pendingValue(record)
      if (engine.shouldStop() || !(mayRetire || stranded || record.values.some(({ state }) => state === 'doomed')))
        return
      await withCustody(run, { address, bundle }, record, async (custody) => {
        if (stranded)
          await custody.save((stored) =>
            pendingValue(stored)?.id === stranded.id ? abandon(stored, stranded.id, clock.now()) : stored,
          )
        if (mayRetire) await retire(custody, secret?.overlap)
        await revokeDoomed(custody)
      })
    })
  }
}

/** Records the findings about secrets, and gives the targets that have a consumer behind. */
export async function reviewSecrets(engine: Engine, estate: Estate, scope: SecretScope): Promise<Set<string>> {
  const records = await readSecretRecords(engine, estate)
  const consumersOf = await readConsumers(engine, estate, records)
  const addresses = new Set([...estate.secrets.keys(), ...records.keys()])
  const byBundle = groupBy(addresses, (address) => parseAddress(address).scope)
  const behind = new Set<string>()

  for (const bundle of scope.bundles) {
    const standings = await Promise.all(
      (byBundle.get(bundle) ?? []).map(async (address): Promise<Standing> => {
        const [secret, record] = [estate.secrets.get(address), records.get(address)]
        const needsPerson = await whyOnlyAPerson({ ...engine, signedIn: false }, estate, address)
        return { address, bundle, secret, record, consumers: consumersOf(record), needsPerson }
      }),
    )
    const observations = standings.flatMap((standing) => secretFindings(standing, engine.clock.now()))
    const name = bundlePage(bundle)
    const page = await engine.ledger.update(name, (draft) => {
      // Whoever changed a record since it was read will review it too, and knows better.
      const changed = Object.entries(draft.secrets).some(
        ([address, { generation }]) => generation !== records.get(address)?.generation,
      )
      if (!changed) new Journal(engine, name, draft).observe(observations, () => true)
    })
    await alertAbout(engine, page)
    for (const { consumers, record } of standings) {
      for (const { address, generation } of consumers)
        if (generation < (record?.generation ?? 0)) behind.add(parseAddress(address).scope)
    }
  }
  return behind
}

function isPaused(service: Page, { values }: SecretRecord): boolean {
  return values.some(({ origin }) => pauseOn(service, mintingTarget(origin)))
}
