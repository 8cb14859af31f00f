import { concerns } from '../../drift/significance.ts'
import { isBackingOff } from '../../ledger/retry.ts'
import { decideMint } from '../minting.ts'
import { type Assessment, assess } from '../observe/assess.ts'
import type { MatchedResource } from '../observe/target-state.ts'
import { isFreshlyWritten } from '../observe/timing.ts'
import { failuresAt, workToMatch } from './attempts.ts'
import { decideUpdate } from './decide-update.ts'
import {
  type DecisionInput,
  isTimeToHeal,
  mayHeal,
  mayMend,
  mayRecreate,
  type PlanInput,
  stepFor,
} from './decision-input.ts'
import * as obstacles from './obstacles.ts'
import { type Action, isApproved, type Verdict } from './permissions.ts'
import { whyRulesForbid } from './rules.ts'

export interface Decision extends Verdict {
  assessment: Assessment
}

/** What to do about one declaration. It is asked while planning, and again on the direct read before a write. */
export function decide(planInput: PlanInput, match: MatchedResource, isReady: DecisionInput['isReady']): Decision {
  const assessment = assess(planInput.state, match)
  const isInOrder = match.live && assessment.differences.length + assessment.behind.length === 0
  if (isInOrder && !planInput.permissions.attended) return { assessment }
  const input = { isReady, ...planInput, ...match, ...assessment }
  if (!mayWrite(input)) return { assessment }
  const blocked = whyRulesForbid(input)
  if (!blocked) return { assessment, ...(decideMint(input) ?? decideStep(input)) }
  const permissions = { ...input.permissions, adopt: false }
  return { assessment, step: decideStep({ ...input, permissions, onlyDeliver: true }).step, blocked }
}

function mayWrite({ permissions, resource, live, lagging, notes }: DecisionInput): boolean {
  const isBlocked = [...notes, ...(live?.notes ?? [])].some(({ type }) => type === 'blocked')
  const isWritable = resource.policy.mode !== 'observe' && !resource.kind.onlyAsserts?.(resource.spec)
  return isWritable && permissions.covers(resource) && !lagging && !isBlocked
}

function decideStep(input: DecisionInput): Verdict {
  const { state, permissions, resource, live, expected, now } = input
  const verdict = live ? forExisting(input) : forMissing(input)
  const { step } = verdict
  if (!step) return verdict
  if (!isApproved(permissions, step)) return { waits: `It now takes a step that was not confirmed: ${step.action}.` }
  if (permissions.wasReviewed?.(step, state) === false) {
    return { blocked: 'It has changed since the plan was made, and was left as it is. Make a new plan.' }
  }
  const attempts = permissions.attended ? undefined : state.attempts.get(resource.address)
  const failures = failuresAt(attempts, workToMatch(state, resource, expected))
  const blocked = verdict.blocked ?? (failures?.needsPerson ? failures.message : undefined)
  return isBackingOff(failures, now) ? { blocked } : { ...verdict, blocked }
}

function forMissing(input: DecisionInput): Verdict {
  const { state, permissions, resource, ended, now } = input
  if (!mayHeal(input)) return { blocked: obstacles.missingValue(input, resource.secrets)?.blocked }
  if (resource.kind.recognisedBy === 'identity') return make(input, 'create')
  if (!ended) return obstacles.ledgerMayBeLost(input) ?? make(input, 'create')
  if (!mayRecreate(input)) return obstacles.endedByHand(input)
  const successor = obstacles.forgottenSuccessor(input)
  if (successor) return successor
  // Just after our own write, even a direct read can wrongly deny that it exists.
  const isDoubtful = ended === 'deleted' && isFreshlyWritten(state.bindings.get(resource.address), now)
  return isDoubtful && !permissions.attended ? {} : make(input, 'recreate')
}

function forExisting(input: DecisionInput): Verdict {
  const { state, permissions, resource, differences, behind } = input
  const matched = state.bindings.get(resource.address)?.matched
  const healing = mayHeal(input) && differences.some((difference) => mayMend(input, difference))
  if (matched && !permissions.adopt) return healing || behind.length > 0 ? obstacles.notOurs(input) : {}

  const immutable = differences.filter((difference) => concerns('immutable', resource.kind.traits, difference))
  if (immutable.length > 0 && !mayRecreate(input))
    return { ...decideUpdate(input, false), ...obstacles.unchangeable(input, immutable) }
  if (immutable.length > 0 && healing) {
    const blocked = obstacles.unreadUsers(state, resource.kind)
    return blocked ? { blocked } : make(input, 'replace')
  }

  const obstacle = healing ? (obstacles.fight(input) ?? obstacles.unreadyDependency(input)) : undefined
  const verdict = { ...obstacles.quarantined(input), ...decideUpdate(input, healing && !obstacle), ...obstacle }
  return matched && !verdict.step && !obstacle ? { ...verdict, step: stepFor(input, 'adopt') } : verdict
}

function make(input: DecisionInput, action: Extract<Action, 'create' | 'recreate' | 'replace'>): Verdict {
  const { secrets } = input.resource
  const obstacle =
    obstacles.fight(input) ??
    obstacles.quarantined(input) ??
    obstacles.missingValue(input, secrets) ??
    obstacles.unreadyDependency(input) ??
    obstacles.unclearCreate(input)
  return obstacle ?? (isTimeToHeal(input) ? { step: stepFor(input, action, input.differences, secrets) } : {})
}
