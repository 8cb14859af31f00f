import { type DesiredState, mintingTarget } from '../../core/desired-state.ts'
import { EVERY_SCOPE, type Job } from '../../core/runtime.ts'
import { withIssuers } from '../../engine/connect.ts'
import { bundlesOnRecord, type Engine, enqueue, forJob, servicePage } from '../../engine/engine.ts'
import { noticeSecrets } from '../../engine/notice-secrets.ts'
import { retireSecrets } from '../../engine/retire-secrets.ts'
import { reviewSecrets } from '../../engine/review-secrets.ts'
import { revokeAndReplace } from '../../engine/revoke.ts'
import { rotateEach } from '../../engine/rotate-each.ts'
import { type SecretScope, secretsIn } from '../../engine/secret-scope.ts'
import { pauseOn } from '../../ledger/controls.ts'
import { bundlePage } from '../../ledger/page.ts'
import { recordOf, type SecretRecords } from '../../ledger/secret-record.ts'
import { rotateSecret } from '../../rotation/rotate.ts'
import { type Due, unattendedShare, whyDue } from '../../rotation/schedule.ts'

/** Notices new values, rotates what is due, revokes what is done with, and queues the deliveries. */
export async function handleRotate(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const desired = await engine.declared.load({ accept: true })
  const scope: SecretScope = {
    bundles: await bundlesOnRecord(engine, desired.config, job.scope === EVERY_SCOPE ? undefined : job.scope),
    suspects: ({ location }) => job.location !== undefined && isSamePlace(location, job.location),
  }
  const service = await servicePage(engine)
  try {
    // A leak is not kept waiting by a sweep that may fail.
    await answerRequests(engine, desired, scope)
    const due = dueSecrets(desired, scope, await noticeSecrets(engine, desired, scope), engine.clock.now())
    const allowed = due.filter(({ secret: { origin, owner }, reason }) => {
      const paused = pauseOn(service, mintingTarget(origin))
      return !paused && (!owner || reason === 'resume')
    })
    await rotateEach(engine, desired, unattendedShare(allowed, engine.clock.now()), false)
    await retireSecrets(engine, desired, scope)
  } finally {
    await enqueue(engine, 'reconcile', await reviewSecrets(engine, desired, scope))
  }
  if (engine.shouldStop()) await engine.queue.send([job])
}

function dueSecrets(desired: DesiredState, scope: SecretScope, records: SecretRecords, now: Date): Due[] {
  return secretsIn(desired, scope).flatMap((secret) => {
    const record = recordOf(records, secret)
    const reason = whyDue(secret, record, now)
    return reason ? [{ secret, record, reason }] : []
  })
}

async function answerRequests(engine: Engine, desired: DesiredState, { bundles }: SecretScope): Promise<void> {
  for (const name of bundles.map(bundlePage)) {
    for (const { id, actor, action, address, reason = '', generation = 0 } of (await engine.ledger.read(name))
      .requests) {
      const secret = desired.secrets.get(address)
      const asker = { ...engine, actor }
      if (secret && action === 'revoke') await revokeAndReplace(asker, desired, secret, reason, generation)
      else if (secret)
        await rotateSecret(withIssuers(asker, desired), { secret, reason: 'asked', byPerson: true, generation })
      await engine.ledger.update(name, (draft) => {
        draft.requests = draft.requests.filter((request) => request.id !== id)
      })
    }
  }
}

/** The store's events name a secret, where a declaration may give its ARN. */
function isSamePlace(location: string, named: string): boolean {
  return location === named || location.includes(`:secret:${named}`)
}
