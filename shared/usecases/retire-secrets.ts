import { type Estate, mintingTarget } from '../core/estate.ts'
import { inParallel } from '../core/parallel.ts'
import { pauseOn } from '../ledger/controls.ts'
import { bundlePage, type Page } from '../ledger/page.ts'
import type { SecretRecord } from '../ledger/secret-record.ts'
import { type RotationRun, type SecretName, withCustody } from '../rotation/custody.ts'
import { dropIfRevoked, noteReleases, pastOverlap, retire, revokeDoomed, supersededValues } from '../rotation/retire.ts'
import { abandon, pendingValue } from '../rotation/transitions.ts'
import { withIssuers } from './connect.ts'
import { readConsumers } from './consumers.ts'
import { type Engine, readSecretRecords, servicePage } from './engine.ts'
import type { SecretScope } from './secret-scope.ts'

interface Round {
  run: RotationRun
  estate: Estate
  service: Page
}

/** Starts the overlap of old values that nobody holds, and revokes those that are past it, leaked or given up. */
export async function retireSecrets(engine: Engine, estate: Estate, { bundles }: SecretScope): Promise<void> {
  const round = { run: withIssuers(engine, estate), estate, service: await servicePage(engine) }
  await startOverlaps(engine, estate, bundles)
  for (const bundle of bundles) {
    const { secrets } = await engine.ledger.read(bundlePage(bundle))
    const unsettled = Object.entries(secrets).filter(
      ([address, record]) => !estate.secrets.has(address) || hasValueOnItsWay(record),
    )
    await inParallel(unsettled, ([address, record]) => retireValues(round, { address, bundle }, record))
  }
}

/** In or out: one that is being issued, has been replaced, or is to be revoked. */
function hasValueOnItsWay(record: SecretRecord): boolean {
  return record.values.some(({ state }) => state === 'pending' || state === 'doomed') || hasOldValue(record)
}

function hasOldValue(record: SecretRecord): boolean {
  return supersededValues(record).length > 0
}

async function startOverlaps(engine: Engine, estate: Estate, bundles: readonly string[]): Promise<void> {
  const records = await readSecretRecords(engine, estate)
  if (![...records.values()].some(hasOldValue)) return
  const consumersOf = await readConsumers(engine, estate, records)
  for (const bundle of bundles) {
    await engine.ledger.update(bundlePage(bundle), (draft) => {
      for (const [address, record] of Object.entries(draft.secrets)) {
        // Consumers were counted for the generations known then. A later one has yet to be delivered.
        if (record.generation === records.get(address)?.generation) {
          draft.secrets[address] = noteReleases(record, consumersOf(record), engine.clock.now())
        }
      }
    })
  }
}

async function retireValues({ run, estate, service }: Round, name: SecretName, record: SecretRecord): Promise<void> {
  const { clock } = run
  const secret = estate.secrets.get(name.address)
  const isSound = !estate.broken.has(name.bundle)
  if (!secret && isSound) await dropIfRevoked(run, name, record)

  const mayRetire =
    secret?.policy.mode !== 'observe' &&
    !isPaused(service, record) &&
    pastOverlap(record, secret?.overlap, clock.now()).length > 0
  const stranded = !secret?.origin && isSound && pendingValue(record)
  const hasDoomed = record.values.some(({ state }) => state === 'doomed')
  if (run.shouldStop() || !(mayRetire || stranded || hasDoomed)) return
  await withCustody(run, name, record, async (custody) => {
    if (stranded) {
      await custody.save((stored) =>
        pendingValue(stored)?.id === stranded.id ? abandon(stored, stranded.id, clock.now()) : stored,
      )
    }
    if (mayRetire) await retire(custody, secret?.overlap)
    await revokeDoomed(custody)
  })
}

function isPaused(service: Page, { values }: SecretRecord): boolean {
  return values.some(({ origin }) => pauseOn(service, mintingTarget(origin)))
}
