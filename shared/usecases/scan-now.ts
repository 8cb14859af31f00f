import { EVERY_SCOPE } from '../core/runtime.ts'
import { checkBundleName, type Engine, enqueue, targetsOf } from './engine.ts'
import { noticeSecrets } from './notice-secrets.ts'
import { reviewDeclared } from './review-declared.ts'
import { reviewSecrets } from './review-secrets.ts'
import { scanTargets } from './scan.ts'
import { type Status, status } from './status.ts'

/** What the schedule does. It compares and records here, and queues the healing, rotating and alerting. */
export async function scanNow(engine: Engine, { bundle }: { bundle?: string } = {}): Promise<Status> {
  const config = await engine.declared.config()
  checkBundleName(config, bundle)
  const targets = targetsOf(config, bundle)
  const secrets = { bundles: bundle === undefined ? [...config.bundles.keys()] : [bundle] }

  const estate = await engine.declared.load({ accept: true })
  await reviewDeclared(engine, estate)
  await noticeSecrets(engine, estate, secrets)
  await scanTargets(engine, targets)
  await reviewSecrets(engine, estate, secrets)
  await enqueue(engine, 'rotate', [bundle ?? EVERY_SCOPE])
  await enqueue(engine, 'notify', [EVERY_SCOPE])
  return status(engine, { bundle })
}
