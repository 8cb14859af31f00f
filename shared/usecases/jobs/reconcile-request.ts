import { type Address, covers, parseAddress } from '../../core/address.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import type { FindingType } from '../../core/finding.ts'
import { plural, sentence } from '../../core/text.ts'
import type { Engine } from '../../engine/engine.ts'
import { readTarget, wasRead } from '../../engine/read-target.ts'
import { type Reconciled, reconcileTarget } from '../../engine/reconcile-target.ts'
import { findingKey } from '../../ledger/journal.ts'
import { type Page, targetPage, type WorkRequest } from '../../ledger/page.ts'
import { assess } from '../../reconcile/observe/assess.ts'
import { isFreshlyWritten } from '../../reconcile/observe/timing.ts'
import type { RunPermissions } from '../../reconcile/plan/permissions.ts'
import { whyNotReconcile } from '../commands/request.ts'
import type { Answer } from './answer-requests.ts'

/** The findings that a reconcile is there to end, the most telling first. */
const UNMENDED: readonly FindingType[] = ['blocked', 'missing', 'changed', 'stale_secret']
const REASONS_SHOWN = 5
const LAGGING = 'The platform still shows it as it was before our last write, so ask again in two minutes.'

/** A target that cannot be read is waited for. Whatever else stands in the way fails the request. */
export async function tryReconcileRequest(engine: Engine, { address }: WorkRequest): Promise<Answer> {
  const startedAt = engine.clock.now()
  const desired = await engine.declared.load()
  const { scope } = parseAddress(address)
  const target = desired.config.targets.get(scope)
  const refusal = target ? whyNotReconcile(desired, address) : `the target ${scope} is no longer configured`
  if (!target || refusal) return { outcome: 'failed', message: sentence(`Could not reconcile it, as ${refusal}`) }

  // With an empty approval, a request made through the API can mend things, and can never remove or replace them.
  const permissions: RunPermissions = {
    attended: true,
    covers: (thing) => covers(address, thing.address),
    approved: new Set(),
  }
  const result = await reconcileTarget(engine, target, permissions)
  const { failure, outcomes, unclear } = result
  const asked = [...desired.resources.values()].filter(
    (resource) => permissions.covers(resource) && resource.policy.mode !== 'observe',
  )
  if (engine.shouldStop()) return { outcome: 'waiting', message: 'The run was stopped part way.' }
  if (failure?.type === 'unreadable') return { outcome: 'waiting', message: `${scope}: ${failure.message}` }
  if (failure) return { outcome: 'failed', message: `${scope}: ${failure.message}`, bundle: soleBundle(asked) }
  if (unclear > 0 && !outcomes.some(({ error }) => error))
    return { outcome: 'waiting', message: 'An earlier create got no clear reply, and may yet appear.' }

  const page = await engine.ledger.read(targetPage(scope))
  const reasons = whatRemains(asked, result, page)
  const written = new Set(outcomes.map((outcome) => outcome.address))
  const doubtful = asked.flatMap(({ address }) => {
    const binding = page.bindings.get(address)
    const mayLag = binding?.revision !== undefined && isFreshlyWritten(binding, startedAt)
    return mayLag && !written.has(address) && !reasons.has(address) ? address : []
  })
  for (const lagging of await notSeenInSync(engine, desired, target, doubtful)) reasons.set(lagging, LAGGING)

  if (reasons.size > 0) {
    const bundle = soleBundle(asked.filter((resource) => reasons.has(resource.address)))
    return { outcome: 'failed', message: describe(address, reasons), bundle }
  }
  if (outcomes.length > 0) return { outcome: 'reported' }
  return { outcome: 'done', message: 'It was already as declared, so nothing was written.', bundle: soleBundle(asked) }
}

/** Why each resource that was asked for is still not as declared. A write that failed has an event of its own. */
function whatRemains(asked: readonly Resource[], result: Reconciled, { findings }: Page): Map<Address, string> {
  const held = result.held()
  const reported = new Set(result.outcomes.filter(({ error }) => error).map(({ address }) => address))
  const reasons = new Map<Address, string>()
  for (const { address } of asked.filter(({ address }) => !reported.has(address))) {
    const { blocked, waits } = held.get(address) ?? {}
    const [finding] = UNMENDED.flatMap((type) => findings.get(findingKey(address, type))?.finding ?? [])
    const reason = blocked ?? waits ?? finding?.message
    if (reason) reasons.set(address, reason)
  }
  return reasons
}

/** A read that lags our last write gives no step and no finding. So that it cannot pass for "in sync", these are read again. */
async function notSeenInSync(
  engine: Engine,
  desired: DesiredState,
  target: Target,
  addresses: readonly Address[],
): Promise<Address[]> {
  if (addresses.length === 0) return []
  const state = await readTarget(engine, desired, target, { focus: addresses.length === 1 ? { addresses } : undefined })
  if (!wasRead(state)) throw new UserError(`${target.name}: ${state.message}`)
  return addresses.filter((address) => {
    const match = state.matches.get(address)
    return match && (match.lagging || assess(state, match).differences.length > 0)
  })
}

function describe(asked: string, reasons: ReadonlyMap<Address, string>): string {
  const only = reasons.size === 1 && reasons.get(asked)
  const advice = `To see what it takes, run \`driftwarden plan ${asked}\`.`
  if (only) return `Could not reconcile it. ${only} ${advice}`
  const shown = [...reasons].slice(0, REASONS_SHOWN).map(([address, reason]) => `${address}: ${reason}`)
  const rest = reasons.size > shown.length ? [`And ${reasons.size - shown.length} more.`] : []
  return [`Could not reconcile ${plural(reasons.size, 'resource')}.`, ...shown, ...rest, advice].join(' ')
}

function soleBundle(resources: readonly Resource[]): string | undefined {
  const [bundle, ...others] = new Set(resources.map(({ bundle }) => bundle))
  return others.length === 0 ? bundle : undefined
}
