import { type Address, covers } from '../core/address.ts'
import { groupBy } from '../core/data.ts'
import type { Estate, Resource, Target } from '../core/estate.ts'
import type { Observation } from '../core/finding.ts'
import { inDependencyOrder } from '../core/order.ts'
import type { Job } from '../core/runtime.ts'
import { pauseOn } from '../ledger/controls.ts'
import { openFindings } from '../ledger/journal.ts'
import { type Page, targetPage } from '../ledger/page.ts'
import { fieldsBehind } from '../reconcile/assess.ts'
import { Bookkeeper, type StepOutcome } from '../reconcile/bookkeeper.ts'
import { execute } from '../reconcile/execute.ts'
import { type Mandate, unattended, type Verdict } from '../reconcile/mandate.ts'
import { planTarget } from '../reconcile/plan.ts'
import type { Focus } from '../reconcile/survey.ts'
import { type Engine, enqueue, forJob, readSecretRecords, servicePage } from './engine.ts'
import { holdingTarget, isSurvey, look, recordFailedLook, recordSurvey } from './visit.ts'

/** Up to this many resources, a direct read of each costs less than the lists. */
const MAX_FOCUS = 25

export interface Reconciled {
  outcomes: StepOutcome[]
  /** What the mandate covers and could not do, and why. */
  held: Map<Address, Verdict>
  /** Set when the target could not be read, so that nothing was done. */
  failure?: Observation
  /** Creates that got no clear reply, and have not shown up yet. */
  unclear: number
  /** Earlier such creates that turned out to have landed. */
  recovered: ReadonlySet<Address>
}

export async function handleReconcile(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const estate = await engine.declared.load()
  const target = estate.config.targets.get(job.scope)
  if (!target) return
  const name = targetPage(target.name)
  for (const { id, actor, address } of (await engine.ledger.read(name)).requests) {
    // With an empty approval, a request made through the API can mend things, and can never remove or replace them.
    const mandate: Mandate = { attended: true, covers: (thing) => covers(address, thing.address), approved: new Set() }
    await reconcileTarget({ ...engine, actor }, estate, target, mandate)
    if (engine.shouldStop()) break
    await engine.ledger.update(name, (draft) => {
      draft.requests = draft.requests.filter((request) => request.id !== id)
    })
  }
  if (!engine.shouldStop()) await reconcileUnattended(engine, estate, target)
  if (engine.shouldStop()) await enqueue(engine, 'reconcile', [target.name])
}

/** Heals what is `auto` and delivers secrets. It reads nothing from the platform if the ledger shows nothing to do. */
export async function reconcileUnattended(
  engine: Engine,
  estate: Estate,
  target: Target,
  only: 'deliveries' | 'all' = 'all',
): Promise<Reconciled | undefined> {
  const page = await engine.ledger.read(targetPage(target.name))
  const known = {
    estate,
    bindings: new Map(Object.entries(page.bindings)),
    secrets: await readSecretRecords(engine, estate),
  }
  const resources = [...estate.resources.values()].filter((resource) => resource.target === target.name)
  const behind = resources.filter(
    (resource) =>
      known.bindings.get(resource.address)?.gone !== true &&
      known.bindings.has(resource.address) &&
      fieldsBehind(known, resource).length > 0,
  )
  const drifted = only === 'all' ? driftedAddresses(estate, page) : []
  const addresses = new Set([...behind.map(({ address }) => address), ...pinnedTo(drifted, resources)])
  if (addresses.size === 0) return undefined

  const service = unattended(pauseOn(await servicePage(engine), target.name))
  const mandate: Mandate = only === 'all' ? service : { ...service, covers: ({ address }) => addresses.has(address) }
  return reconcileTarget(
    engine,
    estate,
    target,
    mandate,
    addresses.size <= MAX_FOCUS ? { addresses: [...addresses] } : undefined,
  )
}

/** Reads the target afresh under its lease, takes the steps that the mandate allows, and records what remains. */
export async function reconcileTarget(
  engine: Engine,
  estate: Estate,
  target: Target,
  mandate: Mandate,
  focus?: Focus,
): Promise<Reconciled> {
  const service = unattended(pauseOn(await servicePage(engine), target.name))
  return holdingTarget(engine, target, async (lease) => {
    const survey = await look(engine, estate, target, { focus, lease, expectEmpty: mandate.recreate })
    if (!isSurvey(survey)) {
      await recordFailedLook(engine, target, lease, survey)
      return { outcomes: [], held: new Map(), failure: survey, unclear: 0, recovered: new Set() }
    }
    const bookkeeper = new Bookkeeper(engine, lease, survey)
    const readSecrets = (): ReturnType<typeof readSecretRecords> => readSecretRecords(engine, estate)
    const outcomes = await execute({ run: engine, survey, mandate, bookkeeper, folders: engine.declared, readSecrets })
    await recordSurvey(engine, survey, bookkeeper, service)

    const failed = new Set(outcomes.filter(({ error }) => error).map(({ address }) => address))
    const fed = outcomes.filter(({ address, error }) => !error && estate.resources.get(address)?.secrets.length)
    await enqueue(
      engine,
      'rotate',
      fed.map(({ bundle }) => bundle),
    )
    const unclear = [...survey.intents].filter(
      ([address, { refused, bundle }]) =>
        !refused && estate.resources.has(address) && mandate.covers({ address, bundle }),
    )
    return {
      outcomes,
      held: planTarget(survey, mandate, engine.clock.now(), failed).held,
      unclear: unclear.length,
      recovered: survey.recovered,
    }
  })
}

function driftedAddresses(estate: Estate, page: Page): Address[] {
  return openFindings(page)
    .filter(({ type, address }) => {
      if (type === 'orphaned') return page.bindings[address]?.mode === 'auto' && page.bindings[address]?.prune
      const resource = estate.resources.get(address)
      return (type === 'missing' || type === 'changed') && resource?.policy.mode === 'auto' && !resource.kind.issuer
    })
    .map(({ address }) => address)
}

/** These addresses, and all that would point at a stale version or id once they are healed. */
function pinnedTo(addresses: readonly Address[], resources: readonly Resource[]): Address[] {
  if (addresses.length === 0) return []
  const pins = resources.flatMap(({ address, refs }) =>
    refs.filter(({ trait }) => trait.pins).map((ref) => ({ address, to: ref.address })),
  )
  const byPinned = groupBy(pins, ({ to }) => to)
  return inDependencyOrder(addresses, (address) => (byPinned.get(address) ?? []).map((pin) => pin.address))
}
