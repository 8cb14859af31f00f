import type { Address } from '../../core/address.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Kind, Live, RemovalVerb } from '../../core/kind.ts'
import type { Binding } from '../../ledger/binding.ts'
import type { Assessment } from '../observe/assess.ts'
import type { Sighting } from '../observe/bind.ts'
import { boundTo, pinIfMatching, see, setAside } from '../observe/bind.ts'
import { disputesIn } from '../observe/disputes.ts'
import { seenAfterWrite } from '../observe/last-seen.ts'
import { withSharedValues } from '../observe/shared-values.ts'
import type { MatchedResource, Orphan, StateDraft } from '../observe/target-state.ts'
import { authorshipAfterWrite } from '../observe/versions.ts'
import type { Work } from '../plan/attempts.ts'
import { afterFailure, afterHeal } from '../plan/attempts.ts'
import type { Step } from '../plan/permissions.ts'
import { isCreation } from '../plan/permissions.ts'

/** A step, with what it was decided on. */
export type Task = { step: Step; kind: Kind; work: Work; mendsDrift: boolean; resends?: boolean } & (
  | { match: MatchedResource; assessment: Assessment; orphan?: undefined }
  | { orphan: Orphan; match?: undefined }
)

/** Safe to store and to show. */
export interface Failure {
  message: string
  needsPerson: boolean
  /** The call certainly had no effect. After any other failure it may have landed, or may yet. */
  refused: boolean
}

/** What came of a task. `sent` says whether its own request went out. */
export type Result = { task: Task; at: Date } & (
  | { type: 'written'; resource: Resource; sent: boolean; reply: Live | undefined; holds: Partial<Binding> }
  | { type: 'removed'; verb: RemovalVerb }
  /** The resource that it replaces was removed first, to free a name. */
  | { type: 'displaced'; resource: Resource; id: string }
  | { type: 'failed'; sent: boolean; failure: Failure }
)

/** Takes a result into the next state, and so into the next ledger. No other code records a write. */
export function recordResult(next: StateDraft, result: Result, attended: boolean): void {
  const { task, at } = result
  const { address } = task.step
  const attempts = next.attempts.get(address)
  if (result.type === 'displaced') {
    next.bindings.set(address, boundTo(next, result.resource, result.id, { gone: true }))
    amendMatch(next, address, { live: undefined, ended: 'archived' })
  } else if (result.type === 'failed') {
    next.attempts.set(address, afterFailure(attempts, task.work, result.failure, at))
    const intent = result.sent && isCreation(task.step) && next.intents.get(address)
    const refused = result.failure.refused || undefined
    if (intent) next.intents.set(address, { ...intent, refused, unclearSince: at.toISOString() })
  } else {
    if (result.type === 'written') recordWrite(next, result)
    else for (const entries of [next.bindings, next.orphans]) entries.delete(address)
    // Any success clears the failures. Only a person's clears the count of heals too.
    if (!attended && task.mendsDrift) next.attempts.set(address, afterHeal(attempts, task.work, at))
    else if (!attended && attempts?.heals) next.attempts.set(address, { heals: attempts.heals })
    else next.attempts.delete(address)
  }
}

/** Takes in the direct read that comes before a write. */
export function recordRead(next: StateDraft, resource: Resource, id: string, live: Live | undefined): void {
  const ours = !next.bindings.get(resource.address)?.matched
  const { binding, ...sighting } = see(next, resource, { id, ours }, live)
  next.bindings.set(resource.address, binding)
  amendMatch(next, resource.address, sighting)
  for (const [secret, holdings] of disputesIn(next, [resource])) next.disputes.set(secret, holdings)
}

function recordWrite(next: StateDraft, { task, resource, reply, holds, at }: Result & { type: 'written' }): void {
  const { address } = resource
  const live = reply ? withSharedValues(reply, resource) : task.match?.live
  if (!live) return
  if (isCreation(task.step)) closeIntent(next, resource, at)
  const bound = boundTo(next, resource, live.id)
  const written = reply && {
    ...{ writtenAt: at.toISOString(), revision: reply.revision, marker: reply.marker },
    authorship: authorshipAfterWrite(resource.kind, bound, reply),
    seen: seenAfterWrite(resource, bound.seen, task.match?.live, reply),
  }
  const binding = { ...bound, createdAt: live.createdAt, ...written, ...holds }
  next.bindings.set(address, binding)
  const match = amendMatch(next, address, { live, ended: undefined })
  if (match) next.bindings.set(address, pinIfMatching(next, match, binding))
}

/** What the new resource replaces becomes an orphan, which is removed once nothing uses it. */
function closeIntent(next: StateDraft, { address, kind }: Resource, at: Date): void {
  next.intents.delete(address)
  const [old, live] = [next.bindings.get(address), next.matches.get(address)?.live]
  if (!old || !live) return
  const [aside, binding] = setAside(address, { ...old, matched: undefined, orphanedAt: at.toISOString() })
  next.bindings.set(aside, binding)
  next.orphans.set(aside, { address: aside, kind, live, binding })
}

function amendMatch({ matches }: StateDraft, address: Address, sighting: Sighting): MatchedResource | undefined {
  const match = matches.get(address)
  return match && matches.set(address, { ...match, ...sighting }).get(address)
}
