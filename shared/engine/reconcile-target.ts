import type { Address } from '../core/address.ts'
import type { DesiredState, Target } from '../core/desired-state.ts'
import { SECOND } from '../core/duration.ts'
import type { FindingDraft } from '../core/finding.ts'
import { once } from '../core/once.ts'
import { pauseOn } from '../ledger/controls.ts'
import type { Pause } from '../ledger/page.ts'
import { readScanStatus } from '../ledger/scan-status.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { applySteps } from '../reconcile/apply/apply.ts'
import type { StepOutcome } from '../reconcile/apply/ledger-writer.ts'
import { LedgerWriter } from '../reconcile/apply/ledger-writer.ts'
import type { Focus, TargetState } from '../reconcile/observe/target-state.ts'
import { mendsUnreported } from '../reconcile/plan/change-findings.ts'
import type { RunPermissions, Verdict } from '../reconcile/plan/permissions.ts'
import { everything, unattended } from '../reconcile/plan/permissions.ts'
import { planTarget } from '../reconcile/plan/plan.ts'
import { connect } from './connect.ts'
import type { Engine } from './engine.ts'
import { enqueue, readSecretRecords, servicePage } from './engine.ts'
import { MAX_FOCUS, pendingWork } from './pending-work.ts'
import { readTarget, wasRead, withTarget } from './read-target.ts'
import { recordFailedRead, recordFindings } from './record-findings.ts'

const SLOW_SCAN = 30 * SECOND
/** About how many resources one request of a list gives. */
const LISTED_AT_ONCE = 100

export interface Reconciled {
  outcomes: StepOutcome[]
  /** What the permissions cover and could not do, and why. It takes a plan of its own, which only a command needs. */
  held(): Map<Address, Verdict>
  /** Set when the target could not be read, so that nothing was done. */
  failure?: FindingDraft
  /** Creates that got no clear reply, and have not shown up yet. */
  unclear: number
  /** Earlier such creates that turned out to have landed. */
  recovered: ReadonlySet<Address>
  /** What the permissions cover, and something else on the platform stood in the way of. */
  obstructed: ReadonlySet<Address>
}

/** Heals what is `auto` and delivers secrets. It reads nothing from the platform if the ledger shows nothing to do. */
export async function reconcileUnattended(
  engine: Engine,
  desired: DesiredState,
  target: Target,
  only: 'deliveries' | 'all' = 'all',
): Promise<Reconciled | undefined> {
  const { addresses, focus, direct } = await pendingWork(engine, desired, target, only)
  if (addresses.size === 0) return undefined
  const covers: RunPermissions['covers'] = only === 'all' ? everything : ({ address }) => addresses.has(address)
  // Where the lists take minutes, and may not fit one run, what needs no list does not wait for them.
  if (!focus && direct.addresses.length > 0 && (await isSlowToList(engine, target, direct.addresses.length))) {
    const first = await reconcileTarget(engine, target, { attended: false, covers }, direct)
    if (direct.addresses.length === addresses.size || engine.shouldStop()) return first
  }
  return reconcileTarget(engine, target, { attended: false, covers }, focus)
}

/** Whether its last scan took long, and the lists take more requests than so many direct reads. */
async function isSlowToList({ bucket }: Engine, { name }: Target, reads: number): Promise<boolean> {
  const last = await readScanStatus(bucket, name)
  if (!last || Date.parse(last.finishedAt) - Date.parse(last.startedAt) < SLOW_SCAN) return false
  return reads <= Math.max(MAX_FOCUS, last.resources / LISTED_AT_ONCE)
}

/** Takes the steps that the permissions allow, and records what remains. */
export async function reconcileTarget(
  engine: Engine,
  target: Target,
  permissions: RunPermissions,
  focus?: Focus,
): Promise<Reconciled> {
  const first = await reconcileOnce(engine, target, permissions, focus)
  const { outcomes, obstructed } = first
  if (obstructed.size === 0 || outcomes.every(({ error }) => error) || engine.shouldStop()) return first
  // A write may have cleared the way, as when one Pistra source gives an object up to another. Until then neither has it.
  const covers: RunPermissions['covers'] = ({ address }) => obstructed.has(address)
  const second = await reconcileOnce(engine, target, { ...permissions, covers }, focus)
  return {
    ...first,
    outcomes: [...outcomes, ...second.outcomes],
    held: () => new Map([...first.held(), ...second.held()]),
    failure: second.failure,
    unclear: first.unclear + second.unclear,
  }
}

function reconcileOnce(engine: Engine, target: Target, given: RunPermissions, focus?: Focus): Promise<Reconciled> {
  const readPause = async (): Promise<Pause | undefined> => pauseOn(await servicePage(engine), target.name)
  return withTarget(engine, target, async (lease) => {
    // Read under the lease, or the wait for it could end in undoing what its last holder has just applied.
    const desired = await engine.declared.load()
    const permissions = { ...given, pause: await readPause() }
    const connection = once(() => connect(engine, target, lease))
    const state = await readTarget(engine, desired, target, { focus, connection, expectEmpty: permissions.recreate })
    if (!wasRead(state)) {
      await recordFailedRead(engine, target, lease, state)
      return {
        outcomes: [],
        held: () => new Map(),
        failure: state,
        unclear: 0,
        recovered: new Set(),
        obstructed: new Set(),
      }
    }

    const plan = planTarget(state, permissions, engine.clock.now())
    const writer = new LedgerWriter(engine, lease)
    // Nobody is there to see this plan, and once a change is healed no finding could tell of it.
    if (!permissions.attended && plan.steps.some((step) => mendsUnreported(state, step)))
      await recordFindings(engine, writer, state, planTarget(state, unattended(permissions.pause), engine.clock.now()))
    const readSecrets = (): Promise<SecretRecords> => readSecretRecords(engine, desired)
    const request = { run: engine, client: await connection(), permissions, writer, folders: engine.declared }
    const {
      state: after,
      outcomes,
      pause,
    } = await applySteps({ ...request, readSecrets, readPause }, state, plan.steps)
    // Findings say what the service itself is stuck on. This plan says so already, if it is the service's and still current.
    const isCurrent = after === state && !permissions.attended && permissions.covers === everything
    await recordFindings(
      engine,
      writer,
      after,
      isCurrent ? plan : planTarget(after, unattended(pause), engine.clock.now()),
    )
    // A delivery may be the last one that an old value's overlap was waiting for.
    const fed = outcomes.flatMap(({ address, bundle, error }) =>
      !error && desired.resources.get(address)?.secrets.length ? bundle : [],
    )
    await enqueue(engine, 'rotate', fed)
    return summarise(after, { ...permissions, pause }, outcomes, engine.clock.now())
  })
}

function summarise(state: TargetState, permissions: RunPermissions, outcomes: StepOutcome[], now: Date): Reconciled {
  const { intents, matches, recovered } = state
  const failed = new Set(outcomes.filter(({ error }) => error).map(({ address }) => address))
  const unclear = [...intents].filter(
    ([address, { refused, bundle }]) => !refused && matches.has(address) && permissions.covers({ address, bundle }),
  )
  const obstructed = [...matches.values()]
    .filter(({ notes, unresolved }) => !unresolved && notes.some(({ type }) => type === 'blocked'))
    .flatMap(({ resource }) => (permissions.covers(resource) ? resource.address : []))
  const held: Reconciled['held'] = () =>
    new Map(state.values.hide([...planTarget(state, permissions, now, failed).held]))
  return { outcomes, held, unclear: unclear.length, recovered, obstructed: new Set(obstructed) }
}
