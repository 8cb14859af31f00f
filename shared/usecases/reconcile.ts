import { type Address, covers } from '../core/address.ts'
import type { Estate, Target } from '../core/estate.ts'
import type { Observation } from '../core/finding.ts'
import type { Job } from '../core/runtime.ts'
import { pauseOn } from '../ledger/controls.ts'
import { type Pause, targetPage } from '../ledger/page.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { type Mandate, unattended, type Verdict } from '../reconcile/decide/mandate.ts'
import { planTarget } from '../reconcile/decide/plan.ts'
import type { Focus, Survey } from '../reconcile/survey/survey.ts'
import { Bookkeeper, type StepOutcome } from '../reconcile/write/bookkeeper.ts'
import { execute } from '../reconcile/write/execute.ts'
import { type Engine, enqueue, forJob, readSecretRecords, servicePage } from './engine.ts'
import { pendingWork } from './pending-work.ts'
import { holdingTarget, isSurvey, look, recordFailedLook, recordSurvey } from './visit.ts'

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
  /** What the mandate covers, and something else on the platform stood in the way of. */
  obstructed: ReadonlySet<Address>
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
    await reconcileTarget({ ...engine, actor }, target, mandate)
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
  const { addresses, focus } = await pendingWork(engine, estate, target, only)
  if (addresses.size === 0) return undefined
  const covers: Mandate['covers'] = ({ address }) => only === 'all' || addresses.has(address)
  return reconcileTarget(engine, target, { attended: false, covers }, focus)
}

/** Takes the steps that the mandate allows, and records what remains. */
export async function reconcileTarget(
  engine: Engine,
  target: Target,
  mandate: Mandate,
  focus?: Focus,
): Promise<Reconciled> {
  const first = await reconcileOnce(engine, target, mandate, focus)
  const { outcomes, obstructed } = first
  if (obstructed.size === 0 || outcomes.every(({ error }) => error) || engine.shouldStop()) return first
  // A write may have cleared the way, as when one Pistra source gives an object up to another. Until then neither has it.
  const covers: Mandate['covers'] = ({ address }) => obstructed.has(address)
  const second = await reconcileOnce(engine, target, { ...mandate, covers }, focus)
  return {
    ...first,
    outcomes: [...outcomes, ...second.outcomes],
    held: new Map([...first.held, ...second.held]),
    failure: second.failure,
    unclear: first.unclear + second.unclear,
  }
}

function reconcileOnce(engine: Engine, target: Target, given: Mandate, focus?: Focus): Promise<Reconciled> {
  const readPause = async (): Promise<Pause | undefined> => pauseOn(await servicePage(engine), target.name)
  return holdingTarget(engine, target, async (lease) => {
    // Read under the lease, or the wait for it could end in undoing what its last holder has just applied.
    const estate = await engine.declared.load()
    const mandate = { ...given, pause: await readPause() }
    const survey = await look(engine, estate, target, { focus, lease, expectEmpty: mandate.recreate })
    if (!isSurvey(survey)) {
      await recordFailedLook(engine, target, lease, survey)
      return { outcomes: [], held: new Map(), failure: survey, unclear: 0, recovered: new Set(), obstructed: new Set() }
    }
    const bookkeeper = new Bookkeeper(engine, lease, survey)
    const readSecrets = (): Promise<SecretRecords> => readSecretRecords(engine, estate)
    const outcomes = await execute({
      run: engine,
      survey,
      mandate,
      bookkeeper,
      folders: engine.declared,
      readSecrets,
      readPause,
    })
    await recordSurvey(engine, survey, bookkeeper, unattended(mandate.pause))

    // A delivery may be the last one that an old value's overlap was waiting for.
    const fed = outcomes.flatMap(({ address, bundle, error }) =>
      !error && estate.resources.get(address)?.secrets.length ? bundle : [],
    )
    await enqueue(engine, 'rotate', fed)
    return summarise(survey, mandate, outcomes, engine.clock.now())
  })
}

function summarise(survey: Survey, mandate: Mandate, outcomes: StepOutcome[], now: Date): Reconciled {
  const { intents, subjects, recovered } = survey
  const failed = new Set(outcomes.filter(({ error }) => error).map(({ address }) => address))
  const unclear = [...intents].filter(
    ([address, { refused, bundle }]) => !refused && subjects.has(address) && mandate.covers({ address, bundle }),
  )
  const obstructed = [...subjects.values()]
    .filter(({ notes, unresolved }) => !unresolved && notes.some(({ type }) => type === 'blocked'))
    .flatMap(({ resource }) => (mandate.covers(resource) ? resource.address : []))
  const { held } = planTarget(survey, mandate, now, failed)
  return { outcomes, held, unclear: unclear.length, recovered, obstructed: new Set(obstructed) }
}
