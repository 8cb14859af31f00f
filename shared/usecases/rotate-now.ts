import { type Estate, mintingTarget, type Target } from '../core/estate.ts'
import type { Observation } from '../core/finding.ts'
import type { RotationResult } from '../rotation/rotate.ts'
import { carryOut } from './apply.ts'
import { type Delivery, deliver } from './deliver.ts'
import type { PlannedRotation } from './describe-plan.ts'
import { asPerson, checkBundleName, type Engine, readSecretRecords, servicePage } from './engine.ts'
import { findWritableSecret } from './find-secret.ts'
import { describeDue, foreseeRotations } from './foresee-rotations.ts'
import { noticeSecrets } from './notice-secrets.ts'
import { scanTargets } from './scan.ts'
import { mandateFor } from './selection.ts'
import { lookAtEach } from './visit.ts'

export interface RotationPlan {
  rotations: PlannedRotation[]
  /** Targets that could not be read, so that a token of theirs may be due and not listed. */
  failures: Observation[]
}

/** One secret, or with no name all that are due, whatever their windows. Nothing is issued yet. */
export async function planRotations(
  base: Engine,
  { name, bundle, onlyIfDue }: { name?: string; bundle?: string; onlyIfDue?: boolean },
): Promise<RotationPlan> {
  const engine = asPerson(base)
  await servicePage(engine)
  const estate = await engine.declared.load()
  checkBundleName(estate.config, bundle)
  const secret = name === undefined ? undefined : findWritableSecret(estate, { name, bundle })
  if (secret && !onlyIfDue) {
    const records = await noticeSecrets(engine, estate, {
      bundles: [secret.bundle],
      only: secret.address,
      suspects: () => true,
    })
    return {
      rotations: [await describeDue(engine, estate, { secret, record: records.get(secret.address), reason: 'asked' })],
      failures: [],
    }
  }
  const wanted = [...estate.secrets.values()]
    .filter((one) => one === (secret ?? one) && one.bundle === (bundle ?? one.bundle))
    .map(({ address }) => address)
  const { surveys, failures } = await lookAtEach(engine, estate, owningTargets(estate, wanted))
  const { rotations } = await foreseeRotations(engine, estate, mandateFor(estate, { bundle }), surveys)
  return { rotations: rotations.filter(({ address }) => wanted.includes(address)), failures }
}

/** A rotation that someone else finishes after `since`, the moment that this one was asked for, stands for this one too. */
export async function rotateNow(
  base: Engine,
  { rotations }: RotationPlan,
  since?: Date,
): Promise<{ rotations: RotationResult[]; delivery: Delivery }> {
  const engine = asPerson(base)
  const estate = await engine.declared.load()
  const addresses = rotations.map(({ address }) => address)
  const bundles = [...new Set(rotations.map(({ bundle }) => bundle))]
  const isKnown = rotations.every(({ reason }) => reason === 'asked')
  const records = isKnown ? await readSecretRecords(engine, estate) : await noticeSecrets(engine, estate, { bundles })
  const results = await carryOut(engine, estate, rotations, records, since)
  const delivery = await deliver(engine, estate, addresses)
  await scanTargets(engine, owningTargets(estate, addresses))
  return { rotations: results, delivery }
}

function owningTargets({ secrets, config }: Estate, addresses: readonly string[]): Target[] {
  const names = new Set(addresses.map((address) => mintingTarget(secrets.get(address)?.origin)))
  return [...config.targets.values()].filter(({ name }) => names.has(name))
}
