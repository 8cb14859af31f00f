import { parseAddress } from '../core/address.ts'
import { millisecondsSince } from '../core/clock.ts'
import { own } from '../core/data.ts'
import type { DesiredState, Target } from '../core/desired-state.ts'
import { MINUTE } from '../core/duration.ts'
import { RemoteError } from '../core/errors.ts'
import type { Finding, FindingDraft } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import { Table, TableIndex } from '../core/table.ts'
import type { Binding } from '../ledger/binding.ts'
import { DamagedPage, damageFinding, onlyDamage } from '../ledger/damage.ts'
import { findingKey } from '../ledger/journal.ts'
import { type Lease, LeaseLost, withLease } from '../ledger/lease.ts'
import { bundlePage, type Page, type PageName, targetPage } from '../ledger/page.ts'
import { subjectOf } from '../ledger/page-keys.ts'
import { isSameFailure } from '../ledger/retry.ts'
import { isMinted } from '../reconcile/minting.ts'
import { WrongAccount } from '../reconcile/observe/absences.ts'
import type { ReadRequest } from '../reconcile/observe/observe.ts'
import { NeedsFullRead, observe } from '../reconcile/observe/observe.ts'
import { type Sibling, siblingsOf } from '../reconcile/observe/siblings.ts'
import type { TargetState } from '../reconcile/observe/target-state.ts'
import { connect } from './connect.ts'
import { readConsumers } from './consumers.ts'
import { type Engine, readSecretRecords, readService } from './engine.ts'
import { valueFinder } from './value-digests.ts'

/** A little under the default schedule, so that the second scan in a row counts. */
const LASTING = 4 * MINUTE

const BINDINGS_BY_BUNDLE = new TableIndex(({ bundle }: Binding) => bundle)

export interface ReadOptions extends Pick<ReadRequest, 'focus' | 'hint' | 'listing' | 'everything' | 'expectEmpty'> {
  lease?: Lease
  /** Stands in for the target's page, for a recovery. */
  page?: Page
  /** For a caller that goes on to write with the same client. */
  connection?: () => Promise<unknown>
}

/** A scan takes the lease to conclude, as a writer does to write. So none sees a write half done. */
export function withTarget<T>(engine: Engine, target: Target, work: (lease: Lease) => Promise<T>): Promise<T> {
  return withLease(engine, { name: targetPage(target.name), requestMs: target.timeoutMs }, work)
}

/** The state of a target or, if it could not be read in full, the one finding that says why. It records nothing. */
export async function readTarget(
  engine: Engine,
  desired: DesiredState,
  target: Target,
  { lease, connection = () => connect(engine, target, lease), page: given, ...options }: ReadOptions = {},
): Promise<TargetState | FindingDraft> {
  const page = given ?? (await engine.ledger.read(targetPage(target.name)).catch(onlyDamage))
  if (page instanceof DamagedPage) return damageFinding(page.page)
  const { workspaces = {}, quarantines } = await readService(engine)
  let hasUnknownSibling = false
  const readSibling = async ({ name }: Target): Promise<Sibling> => {
    const theirs = await engine.ledger.read(targetPage(name)).catch(onlyDamage)
    hasUnknownSibling ||= theirs instanceof DamagedPage
    return { name, bindings: theirs instanceof DamagedPage ? new Table() : theirs.bindings }
  }
  // A token of a bundle that is no longer configured may still be held, and only its record tells.
  const bound = BINDINGS_BY_BUNDLE.terms(page.bindings)
  engine.progress(`Reading ${target.name}`, 0, 0)
  try {
    const state = await observe({
      ...{ desired, target, page, clock: engine.clock, client: await connection(), ...options },
      pinned: own(workspaces, target.name),
      readSiblings: (workspace) =>
        all(siblingsOf(desired.config, target, { ...workspaces, [target.name]: workspace }).map(readSibling)),
      readFinder: (secrets) => valueFinder(engine, secrets),
      readSecrets: () => readSecretRecords(engine, desired, bound),
      readConsumers: (secrets) => readConsumers(engine, desired, secrets),
    })
    // A platform may quote that text in an error.
    for (const { text } of [...state.exposures.values()].flat()) engine.redactor.remember(text)
    // Nothing is removed that a damaged page of the same workspace may have bound.
    const known = hasUnknownSibling ? { ...state, orphans: new Map() } : state
    return withoutUnknownSecrets({ ...known, quarantines }, engine.ledger.knownDamaged())
  } catch (error) {
    if (error instanceof LeaseLost || error instanceof NeedsFullRead) throw error
    const about = { address: target.name, bundle: null, changes: [] }
    const cause = engine.redactor.explain(error)
    engine.log.warn({ target: target.name, error: cause }, 'a target could not be read')
    if (error instanceof WrongAccount) return { ...about, type: 'blocked', severity: 'critical', message: cause }
    const message = `It could not be read in full, so nothing is concluded from it: ${cause.replace(/\.$/, '')}. To check it, run \`driftwarden doctor\`.`
    const earlier = page.findings.get(findingKey(target.name, 'unreadable'))?.finding
    return {
      ...about,
      type: 'unreadable',
      message: earlier && isSameFailure(earlier.message, message) ? earlier.message : message,
      ...(mayYetPass(error, earlier, engine.clock.now()) ? { severity: 'low', quiet: true } : { severity: 'high' }),
    }
  }
}

/** An overload or a broken connection is an outage only once a later read has met it too. */
function mayYetPass(error: unknown, earlier: Finding | undefined, now: Date): boolean {
  if (!(error instanceof RemoteError && error.passing)) return false
  return !earlier || (earlier.severity === 'low' && millisecondsSince(earlier.first_seen, now) < LASTING)
}

/** Nothing is concluded about what holds or owns a secret whose record is on a damaged page, and it is not written. */
function withoutUnknownSecrets(state: TargetState, damaged: readonly PageName[]): TargetState {
  if (damaged.length === 0) return state
  const matches = [...state.matches].map(([address, match]) => {
    const { kind, bundle, secrets } = match.resource
    const bundles = [...secrets.map((field) => parseAddress(field.address).scope), ...(isMinted(kind) ? [bundle] : [])]
    const isUnknown = bundles.some((name) => damaged.includes(bundlePage(name)))
    return [address, isUnknown ? { ...match, lagging: true as const } : match] as const
  })
  // Not even a person may prune a token that a damaged page could list a holder of.
  const subjects = new Set(damaged.map((page) => subjectOf(page).address))
  const orphans = [...state.orphans].filter(([, { holders = [] }]) => !holders.some((holder) => subjects.has(holder)))
  return { ...state, matches: new Map(matches), orphans: new Map(orphans) }
}

export async function readTargets(
  engine: Engine,
  desired: DesiredState,
  targets: readonly Target[],
  expectEmpty?: boolean,
): Promise<{ states: TargetState[]; failures: FindingDraft[] }> {
  const reads = await all(targets.map((target) => readTarget(engine, desired, target, { expectEmpty })))
  return { states: reads.filter(wasRead), failures: reads.flatMap((found) => (wasRead(found) ? [] : [found])) }
}

export function wasRead(result: TargetState | FindingDraft): result is TargetState {
  return 'matches' in result
}
