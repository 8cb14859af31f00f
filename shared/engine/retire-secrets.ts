import type { Address } from '../core/address.ts'
import { type DesiredState, mintingTarget } from '../core/desired-state.ts'
import { inParallel } from '../core/parallel.ts'
import { pauseOn } from '../ledger/controls.ts'
import { bundlePage, type Page } from '../ledger/page.ts'
import { type SecretRecord, type SecretValue, versionTag } from '../ledger/secret-record.ts'
import { checkStore } from '../rotation/check-store.ts'
import { type RotationRun, type SecretName, withSecretLock } from '../rotation/locked-secret.ts'
import { dropIfRevoked, noteReleases, pastOverlap, retire, revokeDoomed, supersededValues } from '../rotation/retire.ts'
import { abandon, amend, pendingValue } from '../rotation/transitions.ts'
import { withIssuers } from './connect.ts'
import { readConsumers, readVersionsHeld } from './consumers.ts'
import { type Engine, readSecretRecords, servicePage } from './engine.ts'
import { checkMarkers } from './read-markers.ts'
import type { SecretScope } from './secret-scope.ts'
import { updateSessions } from './session-tokens.ts'

interface Round {
  run: RotationRun
  desired: DesiredState
  service: Page
}

/** Starts the overlap of old values that nobody holds, and revokes those that are past it, leaked or given up. */
export async function retireSecrets(engine: Engine, desired: DesiredState, { bundles }: SecretScope): Promise<void> {
  const round = { run: withIssuers(engine, desired), desired, service: await servicePage(engine) }
  await spareWhatIsHeld(engine, desired, bundles)
  await startOverlaps(engine, desired, bundles)
  for (const bundle of bundles) {
    const { secrets } = await engine.ledger.read(bundlePage(bundle))
    const unsettled = [...secrets].filter(
      ([address, record]) => !desired.secrets.has(address) || hasValueOnItsWay(record),
    )
    const due = unsettled.flatMap(([address, record]) => (isTimeToRetire(round, address, record) ? address : []))
    const { unread } = await checkMarkers(engine, desired, due)
    const cleared = new Set(due.filter((address) => !unread.has(address)))
    await inParallel(unsettled, ([address, record]) =>
      retireValues(round, { address, bundle }, record, cleared.has(address)),
    )
  }
}

function isTimeToRetire({ run, desired, service }: Round, address: Address, record: SecretRecord): boolean {
  const secret = desired.secrets.get(address)
  if (secret?.policy.mode === 'observe' || isPaused(service, record) || (secret && record.unreadable)) return false
  return pastOverlap(record, secret?.overlap, run.clock.now()).length > 0
}

/** In or out: one that is being issued, has been replaced, or is to be revoked. */
function hasValueOnItsWay(record: SecretRecord): boolean {
  return record.values.some(({ state }) => state === 'pending' || state === 'doomed') || hasOldValue(record)
}

function hasOldValue(record: SecretRecord): boolean {
  return supersededValues(record).length > 0
}

/** A restored page may have a value as pending that was delivered since. Given up, it gets the overlap of any old value. */
async function spareWhatIsHeld(engine: Engine, desired: DesiredState, bundles: readonly string[]): Promise<void> {
  const isGivenUp = ({ state, generation, leaked }: SecretValue): boolean =>
    state === 'doomed' && generation === undefined && !leaked
  for (const name of bundles.map(bundlePage)) {
    const givenUp = [...(engine.ledger.lastRead([name])[0]?.secrets ?? [])].flatMap(([address, { values }]) =>
      values.filter(isGivenUp).map(({ id }) => ({ address, id })),
    )
    const held = givenUp.length > 0 ? await readVersionsHeld(engine, desired) : undefined
    const spared = givenUp.filter(({ id }) => held?.has(versionTag(id)))
    if (spared.length === 0) continue
    const old = { state: 'active', generation: 0, supersededAt: engine.clock.now().toISOString() } as const
    await engine.ledger.update(name, ({ secrets }) => {
      for (const { address, id } of spared) {
        const record = secrets.get(address)
        if (record?.values.some((value) => value.id === id && isGivenUp(value)))
          secrets.set(address, amend(record, id, old))
      }
    })
  }
}

async function startOverlaps(engine: Engine, desired: DesiredState, bundles: readonly string[]): Promise<void> {
  const records = await readSecretRecords(engine, desired, bundles)
  const inSessions = await updateSessions(engine, desired, records)
  if (![...records.values()].some(hasOldValue)) return
  const consumersOf = await readConsumers(engine, desired, records)
  for (const bundle of bundles) {
    await engine.ledger.update(bundlePage(bundle), (draft) => {
      for (const [address, record] of draft.secrets) {
        // Consumers were counted for the generations known then. A later one has yet to be delivered.
        if (record.generation === records.get(address)?.generation) {
          const sessions = inSessions.has(address) ? [{ address, path: 'sessions', generation: 0 }] : []
          draft.secrets.set(address, noteReleases(record, [...consumersOf(record), ...sessions], engine.clock.now()))
        }
      }
    })
  }
}

async function retireValues(
  { run, desired }: Round,
  name: SecretName,
  record: SecretRecord,
  mayRetire: boolean,
): Promise<void> {
  const { clock } = run
  const secret = desired.secrets.get(name.address)
  const isSound = !desired.broken.has(name.bundle)
  if (!secret && isSound) await dropIfRevoked(run, name, record)

  const stranded = !secret?.origin && isSound && pendingValue(record)
  const hasDoomed = record.values.some(({ state }) => state === 'doomed')
  if (run.shouldStop() || !(mayRetire || stranded || hasDoomed)) return
  await withSecretLock(run, name, record, async (locked) => {
    if (mayRetire && secret?.origin) await checkStore(locked)
    if (stranded) {
      await locked.save((stored) =>
        pendingValue(stored)?.id === stranded.id ? abandon(stored, stranded.id, clock.now()) : stored,
      )
    }
    if (mayRetire) await retire(locked, secret?.overlap)
    await revokeDoomed(locked)
  })
}

function isPaused(service: Page, { values }: SecretRecord): boolean {
  return values.some(({ origin }) => pauseOn(service, mintingTarget(origin)))
}
