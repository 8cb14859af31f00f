import { type Address, covers } from '../core/address.ts'
import { InvalidFiles, UserError } from '../core/errors.ts'
import type { DeclaredSecret, Estate, Target } from '../core/estate.ts'
import type { Observation } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import { suggest } from '../declared/nearest.ts'
import { recordOf, type SecretRecord, type SecretRecords } from '../ledger/secret-record.ts'
import { findingsOf } from '../reconcile/findings.ts'
import type { Mandate } from '../reconcile/mandate.ts'
import { planTarget } from '../reconcile/plan.ts'
import type { Survey } from '../reconcile/survey.ts'
import { findArrivals, withArrival } from '../rotation/notice.ts'
import type { Due } from '../rotation/schedule.ts'
import { makeCurrent, newRecord, withValue } from '../rotation/transitions.ts'
import { describeRotation, describeSteps, type PlannedRotation, type PlannedStep } from './describe-plan.ts'
import { asPerson, checkBundleName, type Engine, readSecretRecords } from './engine.ts'
import { unreadableParts } from './review-declared.ts'
import { dueSecrets } from './rotate.ts'
import { whyOnlyAPerson } from './tend-secrets.ts'
import { isSurvey, look } from './visit.ts'

export interface Selection {
  /** An address, or the start of one: a target, or a target and kind. */
  address?: string
  bundle?: string
  prune?: boolean
  recreate?: boolean
}

export interface Hold {
  address: Address
  /** A person must act. Otherwise it only waits for something else. */
  blocked: boolean
  reason: string
}

/** What `apply` would do. It is plain data, and holds no secret. */
export interface Plan {
  selection: Selection
  rotations: PlannedRotation[]
  steps: PlannedStep[]
  held: Hold[]
  /** What is wrong and no step mends, such as drift in `observe` mode and what cannot be read. */
  findings: Observation[]
}

/** Records and sends nothing. With a `baseline`, what differs from that is this change, and the rest is older drift. */
export async function plan(base: Engine, selection: Selection = {}, baseline?: Estate): Promise<Plan> {
  const engine = asPerson(base)
  const estate = await engine.declared.load({ allowEmpty: selection.prune })
  if (estate.configProblems.length > 0) throw new InvalidFiles(estate.configProblems)
  checkBundleName(estate.config, selection.bundle)
  const mandate = mandateFor(estate, selection)
  const targets = targetsFor(estate, selection)
  const looks = await all(targets.map((target) => look(engine, estate, target, { expectEmpty: selection.recreate })))
  const surveys = looks.filter(isSurvey)
  checkAddress(estate, selection, surveys, looks.length > surveys.length)

  const { due, records } = await foreseeRotations(engine, estate, mandate, surveys)
  const rotations = await Promise.all(
    due.map(async (one) => describeRotation(one, await whyOnlyAPerson(engine, estate, one.secret.address))),
  )
  const foreseen = new Map(records)
  for (const [index, { secret }] of due.entries()) {
    if (!rotations[index]?.blocked) foreseen.set(secret.address, rotated(secret, records, engine.clock.now()))
  }

  const result: Plan = { selection, rotations, steps: [], held: [], findings: [] }
  const isSelected = ({ address, bundle }: Observation): boolean =>
    bundle === null
      ? !selection.bundle && covers(selection.address ?? address, address)
      : mandate.covers({ address, bundle })
  for (const survey of surveys) {
    const now = engine.clock.now()
    const { steps, held } = planTarget({ ...survey, secrets: foreseen }, mandate, now)
    const handled = new Set([...steps.map(({ address }) => address), ...held.keys()])
    const isMended = ({ address, type }: Observation): boolean =>
      handled.has(address) && type !== 'unhealthy' && type !== 'blocked'
    result.steps = result.steps.concat(await describeSteps(engine, survey, steps, rotations, baseline))
    result.held = result.held.concat(holdsOf(held))
    result.findings = result.findings.concat(
      findingsOf(survey, new Map(), now).filter((finding) => isSelected(finding) && !isMended(finding)),
    )
  }
  const broken = unreadableParts(estate).filter(({ bundle }) => bundle === (selection.bundle ?? bundle))
  result.findings = [...broken, ...looks.flatMap((found) => (isSurvey(found) ? [] : [found])), ...result.findings]
  return result
}

/** A bundle that cannot be read is left alone: its last good revision is not what the person is looking at. */
export function mandateFor({ broken }: Estate, selection: Selection): Mandate {
  const { address, bundle, prune, recreate } = selection
  const isCovered: Mandate['covers'] = (thing) =>
    !broken.has(thing.bundle) &&
    thing.bundle === (bundle ?? thing.bundle) &&
    (!address || covers(address, thing.address) || thing.address.startsWith(`${address}~`))
  return { attended: true, adopt: true, covers: isCovered, prune, recreate }
}

export function targetsFor({ config, resources, secrets }: Estate, { address, bundle }: Selection): Target[] {
  const granted = bundle === undefined ? undefined : config.bundles.get(bundle)?.targets
  const secret = address === undefined ? undefined : secrets.get(address)
  const reached =
    secret &&
    [...resources.values()].filter((resource) => resource.address === secret.owner).map(({ target }) => target)
  return [...config.targets.values()].filter(
    ({ name }) => (granted?.includes(name) ?? true) && (!address || covers(name, address) || reached?.includes(name)),
  )
}

export function holdsOf(held: ReadonlyMap<Address, { blocked?: string; waits?: string }>): Hold[] {
  return [...held].map(([address, { blocked, waits }]) => ({
    address,
    blocked: blocked !== undefined,
    reason: blocked ?? waits ?? '',
  }))
}

/** The secrets that are due, given what is in the store and what the surveys show of the resources that own one. */
export async function foreseeRotations(
  engine: Engine,
  estate: Estate,
  mandate: Mandate,
  surveys: readonly Survey[],
): Promise<{ due: Due[]; records: SecretRecords }> {
  const now = engine.clock.now()
  const needed = new Set(
    [...estate.resources.values()]
      .filter(mandate.covers)
      .flatMap(({ secrets }) => secrets.map(({ address }) => address)),
  )
  const isSelected = (secret: DeclaredSecret): boolean =>
    mandate.covers(secret) || mandate.covers({ ...secret, address: secret.owner ?? secret.address })
  const secrets = [...estate.secrets.values()].filter((secret) => isSelected(secret) || needed.has(secret.address))
  const records = new Map(await readSecretRecords(engine, estate))
  for (const arrival of await findArrivals(engine, secrets, records, (secret) => !recordOf(records, secret))) {
    records.set(
      arrival.secret.address,
      withArrival(recordOf(records, arrival.secret) ?? newRecord(arrival.secret), arrival, now),
    )
  }

  const plans = surveys
    .filter(({ target }) => target.platform.kinds.some(({ issuer }) => issuer))
    .map((survey) => planTarget(survey, mandate, now))
  const minted = new Set(plans.flatMap(({ steps }) => steps.map(({ address }) => address)))
  const withheld = new Set(plans.flatMap(({ held }) => [...held.keys()]))
  const byRecord = new Map(
    dueSecrets(estate, { bundles: [...estate.config.bundles.keys()] }, records, now).map((one) => [one.secret, one]),
  )
  const due = secrets.flatMap((secret): Due[] => {
    const { owner = '' } = secret
    const one =
      byRecord.get(secret) ??
      (minted.has(owner)
        ? { secret, record: recordOf(records, secret), reason: recordOf(records, secret)?.current ? 'drift' : 'first' }
        : undefined)
    // A secret that is only needed by what was selected gets its first value, and is otherwise left alone.
    return one && !withheld.has(owner) && (isSelected(secret) || one.reason === 'first') ? [one] : []
  })
  return { due, records }
}

function rotated(secret: DeclaredSecret, records: SecretRecords, now: Date): SecretRecord {
  const record = recordOf(records, secret) ?? newRecord(secret)
  return makeCurrent(withValue(record, { id: 'next', state: 'pending', createdAt: now.toISOString() }), 'next', now)
}

function checkAddress(estate: Estate, { address }: Selection, surveys: readonly Survey[], someUnread: boolean): void {
  if (address === undefined || someUnread || estate.config.targets.has(address)) return
  const known = [
    ...estate.resources.keys(),
    ...estate.secrets.keys(),
    ...surveys.flatMap(({ orphans }) => [...orphans.keys()]),
  ]
  if (known.some((candidate) => covers(address, candidate))) return
  const sameName = known.filter((candidate) => candidate.endsWith(`/${address}`))
  throw new UserError(
    `nothing has the address ${address}: ${sameName.length > 0 ? `did you mean ${sameName.join(' or ')}?` : suggest(address, known)}`,
  )
}
