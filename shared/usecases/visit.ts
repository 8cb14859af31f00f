import type { Estate, Target } from '../core/estate.ts'
import type { Finding, Observation } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import { EVERY_SCOPE } from '../core/runtime.ts'
import { Journal, openFindings } from '../ledger/journal.ts'
import { type Lease, LeaseLost, withLease } from '../ledger/lease.ts'
import { type Page, targetPage } from '../ledger/page.ts'
import { isSameFailure } from '../ledger/retry.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import type { Mandate } from '../reconcile/decide/mandate.ts'
import { planTarget, type TargetPlan } from '../reconcile/decide/plan.ts'
import { secretOf } from '../reconcile/decide/prune.ts'
import { findingsOf, resolutionOf, wasLookedFor } from '../reconcile/findings.ts'
import { WrongAccount } from '../reconcile/survey/absences.ts'
import type { Focus, Survey } from '../reconcile/survey/survey.ts'
import { takeSurvey } from '../reconcile/survey/take-survey.ts'
import type { Bookkeeper } from '../reconcile/write/bookkeeper.ts'
import { connect } from './connect.ts'
import { readConsumers } from './consumers.ts'
import { type Engine, enqueue, readSecretRecords } from './engine.ts'

// What scans and writes of a target share.

export interface Look {
  focus?: Focus
  lease?: Lease
  expectEmpty?: boolean
  everything?: boolean
}

/** Scans take the lease as writers do. So none sees a write half done, and no older observation is saved over a newer. */
export function holdingTarget<T>(engine: Engine, target: Target, work: (lease: Lease) => Promise<T>): Promise<T> {
  return withLease(engine, { name: targetPage(target.name), requestMs: target.timeoutMs }, work)
}

/** A survey, or the one finding that stands in its place. */
export async function look(
  engine: Engine,
  estate: Estate,
  target: Target,
  { focus, lease, ...options }: Look = {},
): Promise<Survey | Observation> {
  const page = await engine.ledger.read(targetPage(target.name))
  engine.progress(`Reading ${target.name}`, 0, 0)
  try {
    const client = await connect(engine, target, lease)
    const readSecrets = (): Promise<SecretRecords> => readSecretRecords(engine, estate)
    const request = { target, client, page, clock: engine.clock, estate, readSecrets, ...options }
    const survey = await takeSurvey(request, focus)
    await noteHolders(engine, survey)
    return survey
  } catch (error) {
    if (error instanceof LeaseLost) throw error
    const about = { address: target.name, bundle: null, changes: [] }
    const cause = engine.redactor.explain(error)
    engine.log.warn({ target: target.name, error: cause }, 'a target could not be read')
    if (error instanceof WrongAccount) return { ...about, type: 'blocked', severity: 'critical', message: cause }
    const message = `It could not be read in full, so nothing is concluded from it: ${cause.replace(/\.$/, '')}. To check it, run \`driftwarden doctor\`.`
    const earlier = openFindings(page).find(
      ({ type, address }) => type === 'unreadable' && address === target.name,
    )?.message
    return {
      ...about,
      type: 'unreadable',
      severity: 'high',
      message: earlier && isSameFailure(earlier, message) ? earlier : message,
    }
  }
}

/** Pruning a token revokes it, and what holds its value is on the pages of other targets. */
async function noteHolders(engine: Engine, { estate, secrets, orphans }: Survey): Promise<void> {
  const owners = [...orphans.values()].filter(({ kind }) => kind.issuer)
  if (owners.length === 0) return
  const consumersOf = await readConsumers(engine, estate, secrets)
  for (const orphan of owners) {
    orphan.holders = [...new Set(consumersOf(secrets.get(secretOf(orphan))).map(({ address }) => address))].sort()
  }
}

export async function lookAtEach(
  engine: Engine,
  estate: Estate,
  targets: readonly Target[],
  expectEmpty?: boolean,
): Promise<{ surveys: Survey[]; failures: Observation[] }> {
  const looks = await all(targets.map((target) => look(engine, estate, target, { expectEmpty })))
  return { surveys: looks.filter(isSurvey), failures: looks.flatMap((found) => (isSurvey(found) ? [] : [found])) }
}

export function isSurvey(result: Survey | Observation): result is Survey {
  return 'subjects' in result
}

/** Saves the books with what is wrong now, and gives what unattended work there is left to do. */
export async function recordSurvey(
  engine: Engine,
  survey: Survey,
  bookkeeper: Bookkeeper,
  service: Mandate,
): Promise<TargetPlan> {
  const now = engine.clock.now()
  const plan = planTarget(survey, service, now)
  const observations = findingsOf(survey, plan.held, now)
  const lookedFor = (finding: Finding): boolean => wasLookedFor(survey, finding)
  const page = await bookkeeper.save((journal) =>
    journal.observe(observations, lookedFor, (finding) => resolutionOf(survey, finding)),
  )
  await alertAbout(engine, page)
  return plan
}

/** Every other finding of the target stays as it was. */
export async function recordFailedLook(
  engine: Engine,
  target: Target,
  lease: Lease,
  failure: Observation,
): Promise<void> {
  const name = targetPage(target.name)
  await lease.keep()
  const page = await engine.ledger.update(name, (draft) => {
    lease.assertHeld()
    // Not being able to read says nothing new about whose account it is.
    new Journal(engine, name, draft).observe(
      [failure],
      ({ address, type }) => address === target.name && type === 'unreadable',
    )
  })
  await alertAbout(engine, page)
}

export async function alertAbout(engine: Engine, page: Page): Promise<void> {
  if (page.outbox.some(({ inHistory }) => !inHistory)) await enqueue(engine, 'notify', [EVERY_SCOPE])
}
