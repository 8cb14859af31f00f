import type { FindingDraft } from '../../core/finding.ts'
import { type Delivery, deliver } from '../../engine/deliver.ts'
import { asPerson, assertBundleExists, assertNotMigrated, type Engine, readSecretRecords } from '../../engine/engine.ts'
import { findWritableSecret } from '../../engine/find-secret.ts'
import { noticeSecrets } from '../../engine/notice-secrets.ts'
import { readTargets } from '../../engine/read-target.ts'
import { scanTargets } from '../../engine/scan-target.ts'
import { owningTargets } from '../../engine/secret-scope.ts'
import { permissionsFor } from '../../engine/selection.ts'
import type { RotationResult } from '../../rotation/rotate.ts'
import type { PlannedRotation } from '../queries/describe-plan.ts'
import { describeDue, foreseeRotations } from '../queries/foresee-rotations.ts'
import { carryOut } from './apply.ts'

export interface RotationPlan {
  rotations: PlannedRotation[]
  /** Targets that could not be read, so that a token of theirs may be due and not listed. */
  failures: FindingDraft[]
}

/** One secret, or with no name all that are due, whatever their windows. Nothing is issued yet. */
export async function planRotations(
  base: Engine,
  { name, bundle, onlyIfDue }: { name?: string; bundle?: string; onlyIfDue?: boolean },
): Promise<RotationPlan> {
  const engine = asPerson(base)
  await assertNotMigrated(engine)
  const desired = await engine.declared.load()
  assertBundleExists(desired.config, bundle)
  const secret = name === undefined ? undefined : findWritableSecret(desired, { name, bundle })
  if (secret && !onlyIfDue) {
    const records = await noticeSecrets(engine, desired, {
      bundles: [secret.bundle],
      only: secret.address,
      suspects: () => true,
    })
    return {
      rotations: [await describeDue(engine, desired, { secret, record: records.get(secret.address), reason: 'asked' })],
      failures: [],
    }
  }
  const wanted = [...desired.secrets.values()]
    .filter((one) => one === (secret ?? one) && one.bundle === (bundle ?? one.bundle))
    .map(({ address }) => address)
  const { states, failures } = await readTargets(engine, desired, owningTargets(desired, wanted))
  const { rotations } = await foreseeRotations(engine, desired, permissionsFor(desired, { bundle }), states)
  return { rotations: rotations.filter(({ address }) => wanted.includes(address)), failures }
}

/** A rotation that someone else finishes after `since`, the moment that this one was asked for, stands for this one too. */
export async function rotateNow(
  base: Engine,
  { rotations }: RotationPlan,
  since?: Date,
): Promise<{ rotations: RotationResult[]; delivery: Delivery }> {
  const engine = asPerson(base)
  const desired = await engine.declared.load()
  const addresses = rotations.map(({ address }) => address)
  const bundles = [...new Set(rotations.map(({ bundle }) => bundle))]
  const isKnown = rotations.every(({ reason }) => reason === 'asked')
  const records = isKnown ? await readSecretRecords(engine, desired) : await noticeSecrets(engine, desired, { bundles })
  const results = await carryOut(engine, desired, rotations, records, since)
  const delivery = await deliver(engine, desired, addresses)
  await scanTargets(engine, owningTargets(desired, addresses))
  return { rotations: results, delivery }
}
