import { type Address, covers, parseAddress } from '../../core/address.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import type { FindingDraft } from '../../core/finding.ts'
import { all } from '../../core/parallel.ts'
import { suggest } from '../../declared/nearest.ts'
import { asPerson, assertBundleExists, assertNotMigrated, type Engine, targetsOf } from '../../engine/engine.ts'
import { withTarget } from '../../engine/read-target.ts'
import { reviewDeclared } from '../../engine/review-declared.ts'
import { scanTargets } from '../../engine/scan-target.ts'
import { bundlePage, type PageName, SERVICE_PAGE, targetPage } from '../../ledger/page.ts'
import { subjectOf } from '../../ledger/page-keys.ts'
import { examinePage, type PageRecovery, savePage } from './recover-page.ts'
import { examineTarget, type ProposedBinding, saveTarget, type Unbound } from './recover-target.ts'

export interface RecoverySelection {
  /** An address or its start, the name of a target or bundle, or `service.json`. */
  address?: string
  bundle?: string
}

/** What the evidence says. It is plain data, and holds no secret. */
export interface RecoveryPlan {
  selection: RecoverySelection
  pages: PageRecovery[]
  bindings: ProposedBinding[]
  unbound: Unbound[]
  /** Targets that could not be read. A damaged page of theirs stays as it is. */
  failures: FindingDraft[]
}

export interface Recovered {
  pages: PageRecovery[]
  bound: ProposedBinding[]
  /** Name matches that nobody confirmed, or that have changed since the plan. They are not written to. */
  unconfirmed: ProposedBinding[]
  failures: FindingDraft[]
}

/** Records and sends nothing. */
export async function planRecovery(base: Engine, selection: RecoverySelection = {}): Promise<RecoveryPlan> {
  const engine = asPerson(base)
  await assertNotMigrated(engine)
  const desired = await engine.declared.load()
  const { targets, others } = await select(engine, desired, selection)
  const plain = await all(others.map((name) => examinePage(engine, name)))
  const reads = await all(targets.map((target) => examineTarget(engine, desired, target, selects(selection))))
  const read = reads.filter((one) => 'state' in one)
  return {
    selection,
    pages: [...plain, ...read].flatMap(({ recovery }) => recovery ?? []),
    bindings: read.flatMap(({ proposals }) => [...proposals.keys()]),
    unbound: read.flatMap(({ unbound }) => unbound),
    failures: reads.flatMap((one) => ('state' in one ? [] : [one])),
  }
}

export function hasWork({ pages, bindings }: RecoveryPlan): boolean {
  return pages.length > 0 || bindings.length > 0
}

/**
 * Carries out a plan. Everything is read again, and nothing is taken over by name that the plan did not show.
 * A binding that `needsConfirmation` is made only if its address is among the `confirmed`.
 */
export async function recover(base: Engine, plan: RecoveryPlan, confirmed: ReadonlySet<Address>): Promise<Recovered> {
  const engine = asPerson(base)
  await assertNotMigrated(engine)
  const desired = await engine.declared.load()
  const planned = new Set([
    ...plan.pages.map(({ name }) => name),
    ...plan.bindings.map(({ address }) => targetPage(parseAddress(address).scope)),
  ])
  const targets = [...desired.config.targets.values()].filter(({ name }) => planned.delete(targetPage(name)))

  // These go first, since a marker can be read only with its secret's record.
  const pages: PageRecovery[] = []
  for (const name of planned) {
    const evidence = await examinePage(engine, name)
    if (evidence.recovery && (await savePage(engine, evidence))) pages.push(evidence.recovery)
  }
  // In turn, so that two targets on one workspace do not both take over one resource.
  const results: Recovered[] = []
  for (const target of targets) results.push(await recoverTarget(engine, desired, target, plan, confirmed))
  await reviewDeclared(engine, desired)
  await scanTargets(
    base,
    targets.filter((_target, index) => results[index]?.failures.length === 0),
  )
  return {
    pages: [...pages, ...results.flatMap((result) => result.pages)],
    bound: results.flatMap(({ bound }) => bound),
    unconfirmed: results.flatMap(({ unconfirmed }) => unconfirmed),
    failures: [...plan.failures, ...results.flatMap(({ failures }) => failures)],
  }
}

function recoverTarget(
  engine: Engine,
  desired: DesiredState,
  target: Target,
  plan: RecoveryPlan,
  confirmed: ReadonlySet<Address>,
): Promise<Recovered> {
  const shown = new Map(plan.bindings.map(({ address, id }) => [address, id]))
  const isAgreed = ({ address, id, evidence, needsConfirmation }: ProposedBinding): boolean =>
    evidence !== 'name' || (shown.get(address) === id && (!needsConfirmation || confirmed.has(address)))

  return withTarget(engine, target, async (lease) => {
    const evidence = await examineTarget(engine, desired, target, selects(plan.selection), lease)
    if (!('state' in evidence)) return { pages: [], bound: [], unconfirmed: [], failures: [evidence] }
    const proposals = [...evidence.proposals.keys()]
    const bound = proposals.filter(isAgreed)
    if (!(await saveTarget(engine, evidence, bound, lease)))
      throw new UserError(`someone else has just written the page of ${target.name}: run \`driftwarden recover\` again`)
    const unconfirmed = proposals.filter((proposal) => !isAgreed(proposal))
    return { pages: evidence.recovery ? [evidence.recovery] : [], bound, unconfirmed, failures: [] }
  })
}

function selects({ address, bundle }: RecoverySelection): (resource: Resource) => boolean {
  return (resource) =>
    covers(address ?? resource.address, resource.address) && resource.bundle === (bundle ?? resource.bundle)
}

/** The configured targets to read, and the other pages to look at. A page is rebuilt whole, whatever part of it is named. */
async function select(
  { ledger }: Engine,
  { config, resources, secrets }: DesiredState,
  { address, bundle }: RecoverySelection,
): Promise<{ targets: Target[]; others: PageName[] }> {
  assertBundleExists(config, bundle)
  const configured = [...config.targets.keys()].map(targetPage)
  const names = [
    ...new Set<PageName>([SERVICE_PAGE, ...[...config.bundles.keys()].map(bundlePage), ...(await ledger.names())]),
  ]
  const { sound } = await ledger.pages(bundlePage(''))
  const known = [
    ...[...configured, ...names].map((name) => subjectOf(name).address),
    ...resources.keys(),
    ...secrets.keys(),
    ...[...sound.values()].flatMap((page) => [...page.secrets.keys()]),
  ]
  if (address !== undefined && !known.some((candidate) => covers(address, candidate)))
    throw new UserError(`nothing has the address ${address}: ${suggest(address, known)}`)

  const isNamed = (name: string): boolean => covers(name, address ?? name)
  return {
    targets: targetsOf(config, bundle).filter(({ name }) => isNamed(name)),
    others: names.filter((name) => {
      const subject = subjectOf(name)
      const isOfBundle = bundle === undefined || subject.bundle === bundle || name === SERVICE_PAGE
      return !configured.includes(name) && isOfBundle && isNamed(subject.address)
    }),
  }
}
