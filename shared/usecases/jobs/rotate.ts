import { type DesiredState, mintingTarget } from '../../core/desired-state.ts'
import { EVERY_SCOPE, type Job } from '../../core/runtime.ts'
import { bundlesOnRecord, type Engine, enqueue, forJob, goOn, servicePage } from '../../engine/engine.ts'
import { noticeSecrets } from '../../engine/notice-secrets.ts'
import { retireSecrets } from '../../engine/retire-secrets.ts'
import { reviewSecrets } from '../../engine/review-secrets.ts'
import { rotateEach } from '../../engine/rotate-each.ts'
import { type SecretScope, secretsIn } from '../../engine/secret-scope.ts'
import { readCadence } from '../../ledger/cadence.ts'
import { pauseOn } from '../../ledger/controls.ts'
import { bundlePage, type Page, targetPage } from '../../ledger/page.ts'
import { recordOf } from '../../ledger/secret-record.ts'
import { dueUnattended, unattendedShare } from '../../rotation/schedule.ts'
import { answerRequests, hasAnsweredOne } from './answer-requests.ts'
import { trySecretRequest } from './secret-request.ts'

/** Notices new values, rotates what is due, revokes what is done with, and queues the deliveries. */
export async function handleRotate(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const desired = await engine.declared.load({ accept: true })
  const scope: SecretScope = {
    bundles: await bundlesOnRecord(engine, desired.config, job.scope === EVERY_SCOPE ? undefined : job.scope),
    suspects: ({ location }) => job.location !== undefined && isSamePlace(location, job.location),
  }
  const service = await servicePage(engine)
  const before = engine.ledger.lastRead(scope.bundles.map(bundlePage))
  // First, so that a leak is not kept waiting by a sweep that may fail.
  const errors = await answerRequests(engine, scope.bundles.map(bundlePage), trySecretRequest)
  try {
    const records = await noticeSecrets(engine, desired, scope)
    const cadence = await readCadence(engine, desired)
    const now = engine.clock.now()
    const due = secretsIn(desired, scope).flatMap(
      (secret) => dueUnattended(secret, recordOf(records, secret), now, cadence) ?? [],
    )
    const allowed = due.filter(({ secret: { origin, owner }, reason }) => {
      const paused = pauseOn(service, mintingTarget(origin))
      return !paused && (!owner || reason === 'resume')
    })
    await rotateEach(engine, desired, unattendedShare(allowed, now, cadence), false)
    await retireSecrets(engine, desired, scope)
  } finally {
    await enqueue(engine, 'reconcile', await reviewSecrets(engine, desired, scope))
  }
  if (job.scope === EVERY_SCOPE) await enqueue(engine, 'reconcile', await formerTargetsWithRequests(engine, desired))
  if (engine.shouldStop() && hasGotSomewhere(before, engine.ledger.lastRead(scope.bundles.map(bundlePage))))
    await goOn(engine, job)
  if (errors.length > 0) throw errors[0]
}

function hasGotSomewhere(earlier: readonly Page[], pages: readonly Page[]): boolean {
  return pages.some((after, index) => {
    const before = earlier[index] ?? after
    const generationOn = (page: Page, address: string): number => page.secrets.get(address)?.generation ?? 0
    const changed = after.secrets.changedSince(before.secrets)
    return hasAnsweredOne(before, after) || changed.some((one) => generationOn(after, one) > generationOn(before, one))
  })
}

/** No scan comes to a target that has left the config, so this sweep has its requests answered. */
async function formerTargetsWithRequests({ ledger }: Engine, { config }: DesiredState): Promise<string[]> {
  const prefix = targetPage('')
  const former = (await ledger.names())
    .flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : []))
    .filter((target) => !config.targets.has(target))
  const pages = await Promise.all(former.map((target) => ledger.read(targetPage(target))))
  return former.filter((_target, index) => pages[index]?.requests.length)
}

/** The store's events name a secret, where a declaration may give its ARN. */
function isSamePlace(location: string, named: string): boolean {
  return location === named || location.includes(`:secret:${named}`)
}
