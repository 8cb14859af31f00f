import { type Address, secretCommand } from '../../core/address.ts'
import { isEmpty } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Resolution } from '../../core/event.ts'
import type { External } from '../../core/external.ts'
import { TOOLS } from '../../core/external.ts'
import type { Finding, FindingDraft, FindingType, Severity } from '../../core/finding.ts'
import { highest } from '../../core/finding.ts'
import type { Live, Note } from '../../core/kind.ts'
import { maskTokens } from '../../core/mask.ts'
import { unmanagedPolicy } from '../../core/policy.ts'
import { clip, someOf } from '../../core/text.ts'
import type { Difference } from '../../core/trait.ts'
import type { Occurrence } from '../../core/value-digest.ts'
import { toChange } from '../../drift/changes.ts'
import { severityFloor } from '../../drift/severity.ts'
import { addsHiddenText, concerns, widensAccess } from '../../drift/significance.ts'
import { findingKey } from '../../ledger/journal.ts'
import { isExpiring, mintRemedy } from '../minting.ts'
import { type Assessment, assess, isForeignVersion, recordFor } from '../observe/assess.ts'
import { isUnstated, pendingChanges } from '../observe/external.ts'
import { quarantineOver, whyHeld } from '../observe/quarantines.ts'
import { isStop, isStopByHand } from '../observe/stops.ts'
import {
  declaredElsewhere,
  type Found,
  type MatchedResource,
  type Orphan,
  type TargetState,
  unmanagedAddress,
} from '../observe/target-state.ts'
import { howToRecreate, wrongId } from './obstacles.ts'
import type { Verdict } from './permissions.ts'
import { allowedRemoval } from './prune.ts'
import { violationsIn } from './rules.ts'
import { declaredSecretsUsedBy } from './secret-use.ts'

// A message holds nothing that moves by itself, such as an age, or every scan would report a change.

type Statement = Pick<FindingDraft, 'type' | 'severity' | 'message'> & Partial<Pick<FindingDraft, 'changes'>>

const say = (type: FindingType, severity: Severity, message: string): Statement => ({ type, severity, message })

/** All that is wrong in a state. `held` says what unattended work is stuck on. It is a pure function. */
export function findingsOf(state: TargetState, held: ReadonlyMap<Address, Verdict>, now: Date): FindingDraft[] {
  const about = (address: Address, bundle: string | null, statements: Statement[]): FindingDraft[] => {
    const blocked = held.get(address)?.blocked
    return [...statements, ...(blocked ? [say('blocked', 'high', blocked)] : [])].map(
      ({ type, severity, message, changes = [] }) => ({
        address,
        bundle,
        type,
        severity,
        message: maskTokens(state.values.hide(message)),
        changes,
      }),
    )
  }
  const matches = [...state.matches].filter(([, { lagging }]) => !lagging)
  // What a locked state's run is making is not in the state yet.
  const isLocked = [...state.suspended.values()].includes(undefined)
  const unmanaged = state.unmanaged
    .filter(({ kind }) => unmanagedPolicy(state.target.policy, kind.name) !== 'ignore')
    .filter((found) => !declaredElsewhere(state, found))
    .filter((found) => !isLocked || state.open[findingKey(unmanagedAddress(state, found), 'unmanaged')])
  return [
    ...[...state.suspended].flatMap(([bundle, why]) =>
      why ? about(bundle, bundle, [say('unreadable', 'high', why)]) : [],
    ),
    ...matches.flatMap(([address, match]) => about(address, match.resource.bundle, ofMatch(state, match, now))),
    ...[...state.orphans].flatMap(([address, orphan]) =>
      about(address, orphan.binding.bundle, [ofOrphan(state, orphan)]),
    ),
    ...unmanaged.flatMap((found) => about(unmanagedAddress(state, found), null, [ofUnmanaged(state, found)])),
    ...violationsIn(state),
  ]
}

/** Whether this read would have seen a finding, if it still held. */
export function wasLookedFor({ full, matches, cleared }: TargetState, { address }: Finding): boolean {
  const match = matches.get(address)
  return match ? !match.lagging : full || cleared.has(address)
}

/** An external resource's drift also ends when the tool that owns it takes in what is live, or lets go of it. */
export function resolutionOf(
  { desired, matches }: TargetState,
  { address, bundle, type }: Finding,
): Resolution | undefined {
  if (!desired.external.has(bundle ?? '') || (type !== 'changed' && type !== 'missing')) return undefined
  const match = matches.get(address)
  return !match || (match.accepted && match.live) ? 'accepted' : undefined
}

function ofMatch(state: TargetState, match: MatchedResource, now: Date): Statement[] {
  const { resource, live, notes, unresolved } = match
  const noted = [...notes, ...(live?.notes ?? [])].map(ofNote)
  if (unresolved || resource.kind.onlyAsserts?.(resource.spec)) return noted
  if (!live) return [ofAbsence(state, match), ...noted]

  const assessment = assess(state, match)
  const { differences, behind } = assessment
  const { trouble } = state.bindings.get(resource.address) ?? {}
  const statements = differences.length > 0 ? [ofDifferences(state, match, assessment)] : []
  if (behind.length > 0) {
    const secrets = someOf([...new Set(behind.map(({ address }) => address))])
    const message = `It holds an older value of ${secrets}, which may stop working. The new one is sent automatically`
    statements.push(
      say('stale_secret', 'low', `${message}; to send it now, run \`driftwarden apply ${resource.address}\`.`),
    )
  }
  if (resource.external?.unapplied) statements.push(...ofUnapplied(state, resource, resource.external, live))
  if (isExpiring(state, resource, live, now)) {
    statements.push(say('expiring', 'low', `It expires at ${live.expiresAt}. ${remedy(state, match)}`))
  }
  if (trouble) statements.push(say('unhealthy', 'high', trouble))
  return [...statements, ...ofFormerSecrets(state, match, assessment), ...noted]
}

/** A file that differs from what was applied only in its spelling is not worth a word. A folder cannot be compared. */
function ofUnapplied(
  { values }: TargetState,
  resource: Resource,
  { tool, unapplied, version }: External,
  live: Live,
): Statement[] {
  const { apply } = TOOLS[tool]
  if (!unapplied?.edited) {
    return [
      say(
        'unapplied',
        'info',
        `${resource.file} is gone, which is not drift. Run \`${apply} --prune\`, or restore it.`,
      ),
    ]
  }
  const changes = pendingChanges(resource, unapplied.edited, live).map((one) => toChange(one, values))
  if (changes.length === 0 && !Object.values(resource.kind.traits).some(({ folder }) => folder)) return []
  const isUnproved = isEmpty(resource.spec) && version === undefined
  const caveat = isUnproved
    ? ' What was applied is not known, so only changes since it was first scanned are found.'
    : ''
  const message = `${resource.file} has been edited and not yet applied, which is not drift. Run \`${apply}\`.${caveat}`
  return [{ ...say('unapplied', 'info', message), changes }]
}

/** A field that was pointed at a secret with no value goes on holding the one that it named before. */
function ofFormerSecrets(state: TargetState, { resource }: MatchedResource, { valueless }: Assessment): Statement[] {
  if (valueless.length === 0 || resource.policy.mode === 'observe') return []
  return valueless.flatMap(({ path, address }) => {
    const held = state.bindings.get(resource.address)?.sent?.[path]
    if (!held || held.lineage === recordFor(state, { address })?.lineage) return []
    const command = secretCommand(state.desired.secrets.get(address)?.origin ? 'rotate' : 'secret set', address)
    return say('stale_secret', 'low', `${path} still holds another secret, as ${address} has no value. Run ${command}.`)
  })
}

function ofAbsence(state: TargetState, match: MatchedResource): Statement {
  const { ended, resource } = match
  if (!ended) return say('missing', 'low', `It is declared, and does not exist. ${remedy(state, match)}`)
  if (ended === 'expired')
    return say('expiring', 'high', `It has expired, so what holds it is refused. ${remedy(state, match)}`)
  const anew = resource.kind.recognisedBy !== 'identity' && !resource.policy.recreate
  const mistyped = anew && !resource.external && ended === 'deleted' && wrongId({ state, resource })
  return say(
    'missing',
    'high',
    mistyped || `It was ${ended}, so what relies on it fails. ${remedy(state, match, anew)}`,
  )
}

function ofDifferences(
  state: TargetState,
  match: MatchedResource,
  { differences, expected, overwritten }: Assessment,
): Statement {
  const { kind, policy, external } = match.resource
  const widening = differences.filter((difference) => widensAccess(kind.traits, difference, expected))
  const hiding = differences.filter(addsHiddenText)
  const ranked = [...new Set([...widening, ...hiding, ...differences])]
  const paths = pathsOf(state, ranked)
  const risk =
    (widening.length > 0 ? ', and has more access than was declared' : '') +
    (hiding.length > 0 ? ', and holds text that people cannot see' : '')
  const anew = !policy.recreate && differences.some((difference) => concerns('immutable', kind.traits, difference))
  const cause =
    overwritten.length === differences.length
      ? `Someone else has written to it, and may have overwritten ${paths}`
      : `It differs from its declaration in ${paths}${risk}`
  const quarantine = differences.every((one) => isStop(match.resource, one)) && quarantineOver(state, match.resource)
  const advice = quarantine
    ? whyHeld(quarantine)
    : external
      ? externalRemedy(state, match.resource, external, differences)
      : (personOnly(state, match, differences) ?? remedy(state, match, anew))
  const severity = highest([risk ? 'high' : 'low', severityFloor(policy, kind.traits, differences)])
  const statement = say('changed', severity, `${cause}. ${advice}`)
  const changes = ranked.map((difference) => toChange(difference, state.values))
  return { ...withExposures(state, match.resource.address, statement), changes }
}

function withExposures({ exposures, secrets }: TargetState, address: Address, statement: Statement): Statement {
  const stillWorks = ({ secret, version }: Occurrence): boolean =>
    secrets.get(secret)?.values.some(({ id, state }) => id === version && state !== 'ended') ?? false
  const leaked = [
    ...new Set(
      exposures
        .get(address)
        ?.filter(stillWorks)
        .map(({ secret }) => secret),
    ),
  ]
  if (leaked.length === 0) return statement
  return say(
    statement.type,
    'critical',
    `The value of ${someOf(leaked)} has leaked into its text. ${statement.message}`,
  )
}

function pathsOf({ values }: TargetState, differences: readonly Difference[]): string {
  return someOf(differences.map(({ path }) => clip(values.hide(path), 100)))
}

/** The advice for a difference that no heal mends. */
function personOnly(
  { bindings }: TargetState,
  { resource }: MatchedResource,
  differences: readonly Difference[],
): string | undefined {
  const { address, policy } = resource
  const accept = `\`driftwarden accept ${address}\``
  if (differences.some((difference) => isForeignVersion(resource, difference)))
    return `Someone uploaded a version, and what uses it keeps the earlier one. Once you have read it, run ${accept}.`
  if (policy.mode === 'observe' || !differences.some((one) => isStopByHand(resource, bindings.get(address), one)))
    return undefined
  return `Someone stopped it, so only a person starts it again: run \`driftwarden apply ${address}\`, or ${accept} to keep it stopped.`
}

function ofNote({ type, message, severity = 'high' }: Note): Statement {
  return say(type, severity, message)
}

function ofOrphan(state: TargetState, orphan: Orphan): Statement {
  const { address, binding } = orphan
  const cause = binding.replaced ? 'It has been replaced' : 'It is no longer declared'
  const verb = allowedRemoval(state, orphan, { prune: true })
  const removal = verb ? `Run \`driftwarden apply ${address} --prune\` to ${verb} it, or` : 'Remove it by hand, and run'
  return say(
    'orphaned',
    'low',
    `${cause}, and is still live. ${removal} \`driftwarden forget ${address}\` to stop tracking it.`,
  )
}

function ofUnmanaged(state: TargetState, { kind, live }: Found): Statement {
  const { target, values } = state
  const message = `"${clip(values.hide(live.name), 100)}" is live, and nobody declared it. To declare it, run \`driftwarden import --target ${target.name}\`.`
  const used = declaredSecretsUsedBy(state, { kind, live })
  if (used.length > 0) return say('unmanaged', 'high', `It can use the secrets in ${someOf(used)}. ${message}`)
  return say('unmanaged', unmanagedPolicy(target.policy, kind.name) === 'alert' ? 'low' : 'info', message)
}

function remedy(state: TargetState, { resource, live }: MatchedResource, anew = false): string {
  const { address, policy, external } = resource
  if (external)
    return `${TOOLS[external.tool].name} owns it, as ${external.label}: to make it anew, run \`${TOOLS[external.tool].restore}\`.`
  const ofMinted = mintRemedy(state, resource, anew && !live)
  if (ofMinted) return ofMinted
  const accept = live ? `, or \`driftwarden accept ${address}\` to declare what is live` : ''
  if (policy.mode === 'observe') return `It is only observed: put it right with the tool that owns it${accept}.`
  if (anew) return `To make it anew, ${howToRecreate({ state, resource })}${accept}.`
  const apply = `\`driftwarden apply ${address}\``
  return policy.mode === 'auto' && !state.bindings.get(address)?.matched
    ? `It is healed automatically; to heal it now, run ${apply}.`
    : `Run ${apply} to put it right${accept}.`
}

function externalRemedy(
  state: TargetState,
  resource: Resource,
  { tool, label }: External,
  differences: readonly Difference[],
): string {
  const { name, restore } = TOOLS[tool]
  // Where the tool's own spec is unknown, every field counts as unstated, and yet the tool would put them back.
  const unstated = isEmpty(resource.spec) ? [] : differences.filter((difference) => isUnstated(resource, difference))
  const paths = pathsOf(state, unstated)
  return [
    unstated.length < differences.length && `${name} owns it, as ${label}: to put it back, run \`${restore}\`.`,
    unstated.length > 0 &&
      `${name} does not set ${paths}: put that back by hand, or keep it with \`driftwarden accept ${resource.address}\`.`,
  ]
    .filter(Boolean)
    .join(' ')
}
