import { concerns } from '../../drift/significance.ts'
import { isBackingOff } from '../../ledger/retry.ts'
import { type Assessment, assess } from '../survey/assess.ts'
import type { Subject } from '../survey/survey.ts'
import { isFreshlyWritten } from '../survey/timing.ts'
import { Tries } from './attempts.ts'
import { type Case, isTimeToHeal, mayHeal, mayRecreate, type Situation, stepFor } from './case.ts'
import { decideMint } from './decide-mint.ts'
import { decideUpdate } from './decide-update.ts'
import { type Action, isApproved, type Verdict } from './mandate.ts'
import * as obstacles from './obstacles.ts'

export interface Decision extends Verdict {
  assessment: Assessment
}

/** What to do about one declaration. It reads the survey and changes nothing. */
export function decide(situation: Situation, subject: Subject, isReady: Case['isReady']): Decision {
  const assessment = assess(situation.survey, subject)
  const isInOrder = subject.live && assessment.differences.length + assessment.behind.length === 0
  const isSettled = isInOrder && !situation.mandate.attended
  return isSettled ? { assessment } : { assessment, ...verdictOn({ isReady, ...situation, ...subject, ...assessment }) }
}

function verdictOn(at: Case): Verdict {
  const { survey, mandate, resource, live, lagging, notes, desired, now } = at
  const { kind, policy } = resource
  const isWritable = policy.mode !== 'observe' && !kind.onlyAsserts?.(resource.spec) && mandate.covers(resource)
  if (!isWritable || lagging || [...notes, ...(live?.notes ?? [])].some(({ type }) => type === 'blocked')) return {}
  if (kind.issuer) return decideMint(at)

  const verdict = live ? forExisting(at) : forMissing(at)
  const { step } = verdict
  if (!step) return verdict
  if (!isApproved(mandate, step)) return { waits: `It now takes a step that was not confirmed: ${step.action}.` }
  const failures = mandate.attended ? undefined : Tries.toMatch(survey, resource, desired).failures
  const blocked = verdict.blocked ?? (failures?.needsPerson ? failures.message : undefined)
  return isBackingOff(failures, now) ? { blocked } : { ...verdict, blocked }
}

function forMissing(at: Case): Verdict {
  const { survey, mandate, resource, ended, now } = at
  if (!mayHeal(at)) return { blocked: obstacles.missingValue(at, resource.secrets)?.blocked }
  if (!ended || resource.kind.recognisedBy === 'identity') return make(at, 'create')
  if (!mayRecreate(at)) return obstacles.endedByHand(at)
  // Just after our own write, even a direct read can wrongly deny that it exists.
  const isDoubtful = ended === 'deleted' && isFreshlyWritten(survey.bindings.get(resource.address), now)
  return isDoubtful && !mandate.attended ? {} : make(at, 'recreate')
}

function forExisting(at: Case): Verdict {
  const { survey, mandate, resource, differences, behind } = at
  const matched = survey.bindings.get(resource.address)?.matched
  const healing = mayHeal(at) && differences.length > 0
  if (matched && !mandate.adopt) return healing || behind.length > 0 ? obstacles.notOurs(at) : {}

  const immutable = differences.filter((difference) => concerns('immutable', resource.kind.traits, difference))
  if (immutable.length > 0 && !mayRecreate(at))
    return { ...decideUpdate(at, false), ...obstacles.unchangeable(at, immutable) }
  if (immutable.length > 0 && healing) {
    const blocked = obstacles.unreadUsers(survey, resource.kind)
    return blocked ? { blocked } : make(at, 'replace')
  }

  const obstacle = healing ? (obstacles.fight(at) ?? obstacles.unreadyDependency(at)) : undefined
  const verdict = { ...decideUpdate(at, healing && !obstacle), ...obstacle }
  return matched && !verdict.step && !obstacle ? { ...verdict, step: stepFor(at, 'adopt') } : verdict
}

function make(at: Case, action: Extract<Action, 'create' | 'recreate' | 'replace'>): Verdict {
  const { secrets } = at.resource
  const obstacle =
    obstacles.fight(at) ??
    obstacles.missingValue(at, secrets) ??
    obstacles.unreadyDependency(at) ??
    obstacles.unclearCreate(at)
  return obstacle ?? (isTimeToHeal(at) ? { step: stepFor(at, action, at.differences, secrets) } : {})
}
