import { type Estate, mintingTarget } from '../core/estate.ts'
import { inParallel } from '../core/parallel.ts'
import { EVERY_SCOPE, type Job } from '../core/runtime.ts'
import { pauseOn } from '../ledger/controls.ts'
import { bundlePage } from '../ledger/page.ts'
import { recordOf, type SecretRecords } from '../ledger/secret-record.ts'
import { type RotationResult, rotateSecret } from '../rotation/rotate.ts'
import { type Due, unattendedShare, whyDue } from '../rotation/schedule.ts'
import { withIssuers } from './connect.ts'
import { type Engine, enqueue, forJob, servicePage } from './engine.ts'
import { noticeSecrets } from './notice-secrets.ts'
import { retireSecrets } from './retire-secrets.ts'
import { reviewSecrets } from './review-secrets.ts'
import { revokeAndReplace } from './revoke.ts'
import { type SecretScope, secretsIn } from './secret-scope.ts'

/** Notices new values, rotates what is due, revokes what is done with, and queues the deliveries. */
export async function handleRotate(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const estate = await engine.declared.load({ accept: true })
  const scope: SecretScope = {
    bundles: [...estate.config.bundles.keys()].filter((bundle) => job.scope === EVERY_SCOPE || job.scope === bundle),
    suspects: ({ location }) => job.location !== undefined && isSamePlace(location, job.location),
  }
  const service = await servicePage(engine)
  try {
    // A leak is not kept waiting by a sweep that may fail.
    await answerRequests(engine, estate, scope)
    const due = dueSecrets(estate, scope, await noticeSecrets(engine, estate, scope), engine.clock.now())
    const allowed = due.filter(({ secret: { origin, owner }, reason }) => {
      const paused = pauseOn(service, mintingTarget(origin))
      return !paused && (!owner || reason === 'resume')
    })
    await rotateEach(engine, estate, unattendedShare(allowed, engine.clock.now()), false)
    await retireSecrets(engine, estate, scope)
  } finally {
    await enqueue(engine, 'reconcile', await reviewSecrets(engine, estate, scope))
  }
  if (engine.shouldStop()) await engine.queue.send([job])
}

function dueSecrets(estate: Estate, scope: SecretScope, records: SecretRecords, now: Date): Due[] {
  return secretsIn(estate, scope).flatMap((secret) => {
    const record = recordOf(records, secret)
    const reason = whyDue(secret, record, now)
    return reason ? [{ secret, record, reason }] : []
  })
}

/** A secret that another's issuer needs goes first. */
export async function rotateEach(
  engine: Engine,
  estate: Estate,
  due: readonly Due[],
  byPerson: boolean,
  since?: Date,
): Promise<RotationResult[]> {
  const run = withIssuers(engine, estate)
  const results: RotationResult[] = []
  const needs = ({ secret: { origin } }: Due): string[] =>
    origin && 'issuer' in origin
      ? (engine.catalog.issuers.get(origin.issuer)?.needs(origin.settings) ?? []).map(({ secret }) => secret)
      : []
  for (let waiting = due; waiting.length > 0; ) {
    const names = new Set(waiting.map(({ secret }) => `${secret.bundle}/${secret.name}`))
    const wave = new Set(waiting.filter((one) => !needs(one).some((name) => names.has(`${one.secret.bundle}/${name}`))))
    waiting = wave.size > 0 ? waiting.filter((one) => !wave.has(one)) : []
    await inParallel([...wave], async ({ secret, record, reason }) => {
      if (engine.shouldStop()) return
      results.push(await rotateSecret(run, { secret, reason, byPerson, since, generation: record?.generation ?? 0 }))
      engine.progress('Rotating', results.length, due.length)
    })
  }
  return results
}

async function answerRequests(engine: Engine, estate: Estate, { bundles }: SecretScope): Promise<void> {
  for (const name of bundles.map(bundlePage)) {
    for (const { id, actor, action, address, reason = '', generation = 0 } of (await engine.ledger.read(name))
      .requests) {
      const secret = estate.secrets.get(address)
      const asker = { ...engine, actor }
      if (secret && action === 'revoke') await revokeAndReplace(asker, estate, secret, reason, generation)
      else if (secret)
        await rotateSecret(withIssuers(asker, estate), { secret, reason: 'asked', byPerson: true, generation })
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
