import { type Address, secretCommand } from '../../core/address.ts'
import { isEmpty, sameData } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { External } from '../../core/external.ts'
import { TOOLS } from '../../core/external.ts'
import type { Finding, FindingDraft } from '../../core/finding.ts'
import type { Live, Note } from '../../core/kind.ts'
import { unmanagedPolicy } from '../../core/policy.ts'
import { clip, someOf } from '../../core/text.ts'
import { toChange } from '../../drift/changes.ts'
import { findingKey } from '../../ledger/journal.ts'
import { isExpiring } from '../minting.ts'
import { type Assessment, assess, recordFor } from '../observe/assess.ts'
import { pendingChanges } from '../observe/external.ts'
import {
  declaredElsewhere,
  type Found,
  type MatchedResource,
  type Orphan,
  type TargetState,
  unmanagedAddress,
} from '../observe/target-state.ts'
import { ofChanges } from './change-findings.ts'
import { wrongId } from './obstacles.ts'
import type { Verdict } from './permissions.ts'
import { allowedRemoval } from './prune.ts'
import { remedy } from './remedy.ts'
import { violationsIn } from './rules.ts'
import { declaredSecretsUsedBy } from './secret-use.ts'
import { draftOf, type Statement, say } from './statement.ts'

/** All that is wrong in a state. `held` says what unattended work is stuck on. It is a pure function. */
export function findingsOf(state: TargetState, held: ReadonlyMap<Address, Verdict>, now: Date): FindingDraft[] {
  const about = (address: Address, bundle: string | null, statements: Statement[]): FindingDraft[] => {
    const blocked = held.get(address)?.blocked
    return [...statements, ...(blocked ? [say('blocked', 'high', blocked)] : [])].map((statement) =>
      draftOf(state, address, bundle, statement),
    )
  }
  const matches = [...state.matches].filter(([, { lagging }]) => !lagging)
  // What a locked state's run is making is not in the state yet.
  const isLocked = [...state.suspended.values()].includes(undefined)
  const unmanaged = state.unmanaged
    .filter(({ kind }) => unmanagedPolicy(state.target.policy, kind.name) !== 'ignore')
    .filter((found) => !declaredElsewhere(state, found))
    .filter((found) => !isLocked || state.open.get(findingKey(unmanagedAddress(state, found), 'unmanaged')))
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

function ofMatch(state: TargetState, match: MatchedResource, now: Date): Statement[] {
  const { resource, live, notes, unresolved } = match
  const stillHolds = ({ about }: Note): boolean => !about || sameData(about.value, live?.spec[about.field])
  const noted = [...notes, ...(live?.notes ?? [])].filter(stillHolds).map(ofNote)
  if (unresolved || resource.kind.onlyAsserts?.(resource.spec)) return noted
  if (!live) return [ofAbsence(state, match), ...noted]

  const assessment = assess(state, match)
  const { behind } = assessment
  const { trouble } = state.bindings.get(resource.address) ?? {}
  const statements = ofChanges(state, match, assessment)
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
