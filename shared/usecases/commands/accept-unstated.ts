import type { Accepted } from '../../adoption/accept/accepted.ts'
import type { DesiredState, Resource } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import type { External } from '../../core/external.ts'
import { TOOLS } from '../../core/external.ts'
import type { Live } from '../../core/kind.ts'
import { printable, someOf } from '../../core/text.ts'
import type { Difference } from '../../core/trait.ts'
import { toChange } from '../../drift/changes.ts'
import { announceAccepted } from '../../engine/announce-accepted.ts'
import type { Engine } from '../../engine/engine.ts'
import { targetNamed } from '../../engine/engine.ts'
import { readTarget, wasRead, withTarget } from '../../engine/read-target.ts'
import { recordFindings } from '../../engine/record-findings.ts'
import { LedgerWriter } from '../../reconcile/apply/ledger-writer.ts'
import { assess } from '../../reconcile/observe/assess.ts'
import { assertNotExposed } from '../../reconcile/observe/exposures.ts'
import { seenAfresh, withUnmendableAccepted } from '../../reconcile/observe/match.ts'
import type { MatchedResource, TargetState } from '../../reconcile/observe/target-state.ts'
import { unattended } from '../../reconcile/plan/permissions.ts'
import { planTarget } from '../../reconcile/plan/plan.ts'
import { assertWithinRules } from '../../rules/declarations.ts'

/**
 * Holds a resource to what it has now, where no file of ours can say so: the values of an external one that its tool
 * says nothing of, or the version of files that someone else uploads. Other differences are for its files to take in.
 */
export function acceptUnstated(engine: Engine, desired: DesiredState, resource: Resource): Promise<Accepted> {
  const { address, external } = resource
  return acceptInLedger(engine, desired, resource, (state, match) => {
    const { differences, unmendable } = assess(state, match)
    assertWithinRules(desired.config, resource, match.live.spec)
    const next = seenAfresh(state, match)
    const left = assess(next, match).differences.map(({ path }) => path)
    if (left.length > 0)
      throw new UserError(printable(`${address} was left as it is. ${adviceOn(someOf(left), external)}`))
    return { next, accepted: [...differences, ...unmendable] }
  })
}

/** Holds a resource to the unknown fields, and the secrets that we never sent, that it has now. */
export function acceptUnmendable(engine: Engine, desired: DesiredState, resource: Resource): Promise<Accepted> {
  return acceptInLedger(engine, desired, resource, (state, match) => ({
    next: withUnmendableAccepted(state, match),
    accepted: assess(state, match).unmendable,
  }))
}

type TakeIn = (
  state: TargetState,
  match: MatchedResource & { live: Live },
) => { next: TargetState; accepted: Difference[] }

function acceptInLedger(engine: Engine, desired: DesiredState, resource: Resource, takeIn: TakeIn): Promise<Accepted> {
  const { address } = resource
  const target = targetNamed(desired.config, resource.target)
  return withTarget(engine, target, async (lease) => {
    const state = await readTarget(engine, desired, target, { focus: { addresses: [address] }, lease })
    if (!wasRead(state)) throw new UserError(`nothing was accepted from ${target.name}. ${state.message}`)
    const match = state.matches.get(address)
    if (!match?.live || match.lagging) {
      throw new UserError(`${address} is gone, or cannot be compared now: see \`driftwarden scan\``)
    }
    assertNotExposed(state, address)
    const { next, accepted } = takeIn(state, { ...match, live: match.live })
    await announceAccepted(engine, state, resource, { before: assess(state, match).expected, differences: accepted })
    const plan = planTarget(next, unattended(undefined), engine.clock.now())
    await recordFindings(engine, new LedgerWriter(engine, lease), next, plan)
    return {
      address,
      changes: accepted.map((difference) => toChange(difference, state.values)),
      files: [],
      remaining: [],
      notes: accepted.length > 0 ? ['It is held to these values from now on.'] : [],
    }
  })
}

function adviceOn(paths: string, external: External | undefined): string {
  if (!external) return `It also differs in ${paths}: correct its declaration first.`
  const { name, restore } = TOOLS[external.tool]
  return `${name} owns ${paths}: make the change in its files, or put it back with \`${restore}\`.`
}
