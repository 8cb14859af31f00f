import type { FindingDraft } from '../../core/finding.ts'
import { all } from '../../core/parallel.ts'
import { EVERY_SCOPE } from '../../core/runtime.ts'
import { assertBundleExists, bundlesOnRecord, type Engine, enqueue, targetsOf } from '../../engine/engine.ts'
import { noticeSecrets } from '../../engine/notice-secrets.ts'
import { reviewDeclared } from '../../engine/review-declared.ts'
import { reviewSecrets } from '../../engine/review-secrets.ts'
import { scanTarget } from '../../engine/scan-target.ts'
import { DamagedPage, onlyDamage } from '../../ledger/damage.ts'
import { type Status, status } from '../queries/status.ts'

export interface Scanned extends Status {
  /** Changes that came and went since the last scan. */
  reverted: FindingDraft[]
}

/** What the schedule does. It compares and records here, and queues the healing, rotating and alerting. */
export async function scanNow(engine: Engine, { bundle }: { bundle?: string } = {}): Promise<Scanned> {
  const config = await engine.declared.config()
  assertBundleExists(config, bundle)
  const targets = targetsOf(config, bundle)
  const secrets = { bundles: await bundlesOnRecord(engine, config, bundle) }

  const desired = await engine.declared.load({ accept: true })
  await reviewDeclared(engine, desired)
  await noticeSecrets(engine, desired, secrets)
  // A damaged page has just been reported, and stops only its own target.
  const scans = await all(targets.map((target) => scanTarget(engine, target).catch(onlyDamage)))
  await reviewSecrets(engine, desired, secrets)
  await enqueue(engine, 'rotate', [bundle ?? EVERY_SCOPE])
  await enqueue(engine, 'notify', [EVERY_SCOPE])
  const reverted = scans
    .flatMap((scan) => (scan instanceof DamagedPage ? [] : scan))
    .filter((finding) => finding.bundle === (bundle ?? finding.bundle))
  return { ...(await status(engine, { bundle })), reverted }
}
