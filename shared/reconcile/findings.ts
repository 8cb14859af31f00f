import { type Address, secretArgument, secretCommand } from '../core/address.ts'
import type { Finding, FindingType, Observation, Severity } from '../core/finding.ts'
import type { Note } from '../core/kind.ts'
import { maskTokens } from '../core/mask.ts'
import { unmanagedPolicy } from '../core/policy.ts'
import { clip, someOf } from '../core/text.ts'
import { toChange } from '../drift/changes.ts'
import { concerns, widensAccess } from '../drift/significance.ts'
import { isExpiring, signedIn } from './decide/decide-mint.ts'
import type { Verdict } from './decide/mandate.ts'
import { howToRecreate, wrongId } from './decide/obstacles.ts'
import { allowedRemoval } from './decide/prune.ts'
import { type Assessment, assess, recordFor } from './survey/assess.ts'
import { secretOwnedBy } from './survey/bind.ts'
import { type Found, type Orphan, type Subject, type Survey, unmanagedAddress } from './survey/survey.ts'

// A message holds nothing that moves by itself, such as an age, or every scan would report a change.

const MAX_CHANGES = 50

type Statement = Pick<Observation, 'type' | 'severity' | 'message'> & Partial<Pick<Observation, 'changes'>>

const say = (type: FindingType, severity: Severity, message: string): Statement => ({ type, severity, message })

/** `held` says what unattended work is stuck on. */
export function findingsOf(survey: Survey, held: ReadonlyMap<Address, Verdict>, now: Date): Observation[] {
  const about = (address: Address, bundle: string | null, statements: Statement[]): Observation[] => {
    const blocked = held.get(address)?.blocked
    return [...statements, ...(blocked ? [say('blocked', 'high', blocked)] : [])].map(
      ({ type, severity, message, changes = [] }) => ({
        address,
        bundle,
        type,
        severity,
        message: maskTokens(message),
        changes,
      }),
    )
  }
  const subjects = [...survey.subjects].filter(([, { lagging }]) => !lagging)
  const unmanaged = survey.unmanaged.filter(({ kind }) => unmanagedPolicy(survey.target.policy, kind.name) !== 'ignore')
  return [
    ...subjects.flatMap(([address, subject]) =>
      about(address, subject.resource.bundle, ofSubject(survey, subject, now)),
    ),
    ...[...survey.orphans].flatMap(([address, orphan]) =>
      about(address, orphan.binding.bundle, [ofOrphan(survey, orphan)]),
    ),
    ...unmanaged.flatMap((found) => about(unmanagedAddress(survey, found), null, [ofUnmanaged(survey, found)])),
  ]
}

/** Whether this survey would have seen a finding, if it still held. */
export function wasLookedFor({ reader, subjects, cleared }: Survey, { address }: Finding): boolean {
  const subject = subjects.get(address)
  return subject ? !subject.lagging : reader.full || cleared.has(address)
}

function ofSubject(survey: Survey, subject: Subject, now: Date): Statement[] {
  const { resource, live, notes, unresolved } = subject
  const noted = [...notes, ...(live?.notes ?? [])].map(ofNote)
  if (unresolved || resource.kind.onlyAsserts?.(resource.spec)) return noted
  if (!live) return [ofAbsence(survey, subject), ...noted]

  const assessment = assess(survey, subject)
  const { differences, behind } = assessment
  const { trouble } = survey.bindings.get(resource.address) ?? {}
  const statements = differences.length > 0 ? [ofDifferences(survey, subject, assessment)] : []
  if (behind.length > 0) {
    const secrets = someOf([...new Set(behind.map(({ address }) => address))])
    const message = `It holds an older value of ${secrets}, which may stop working. The new one is sent automatically`
    statements.push(
      say('stale_secret', 'low', `${message}; to send it now, run \`driftwarden apply ${resource.address}\`.`),
    )
  }
  if (resource.kind.issuer && isExpiring(survey, resource, live, now)) {
    statements.push(say('expiring', 'low', `It expires at ${live.expiresAt}. ${remedy(survey, subject)}`))
  }
  if (trouble) statements.push(say('unhealthy', 'high', trouble))
  return [...statements, ...ofFormerSecrets(survey, subject, assessment), ...noted]
}

/** A field that was pointed at a secret with no value goes on holding the one that it named before. */
function ofFormerSecrets(survey: Survey, { resource }: Subject, { valueless }: Assessment): Statement[] {
  if (valueless.length === 0 || resource.policy.mode === 'observe') return []
  return valueless.flatMap(({ path, address }) => {
    const held = survey.bindings.get(resource.address)?.sent?.[path]
    if (!held || held.lineage === recordFor(survey, { address })?.lineage) return []
    const command = secretCommand(survey.estate.secrets.get(address)?.origin ? 'rotate' : 'secret set', address)
    return say('stale_secret', 'low', `${path} still holds another secret, as ${address} has no value. Run ${command}.`)
  })
}

function ofAbsence(survey: Survey, subject: Subject): Statement {
  const { ended, resource } = subject
  if (!ended) return say('missing', 'low', `It is declared, and does not exist. ${remedy(survey, subject)}`)
  if (ended === 'expired')
    return say('expiring', 'high', `It has expired, so what holds it is refused. ${remedy(survey, subject)}`)
  const anew = resource.kind.recognisedBy !== 'identity' && !resource.policy.recreate
  const mistyped = anew && ended === 'deleted' && wrongId({ survey, resource })
  return say(
    'missing',
    'high',
    mistyped || `It was ${ended}, so what relies on it fails. ${remedy(survey, subject, anew)}`,
  )
}

function ofDifferences(survey: Survey, subject: Subject, { differences, desired, overwritten }: Assessment): Statement {
  const { kind, policy } = subject.resource
  const widening = differences.filter((difference) => widensAccess(kind.traits, difference, desired))
  const ranked = [...new Set([...widening, ...differences])]
  const paths = someOf(ranked.map(({ path }) => clip(path, 100)))
  const risk = widening.length > 0 ? ', and has more access than was declared' : ''
  const anew =
    !kind.issuer && !policy.recreate && differences.some((difference) => concerns('immutable', kind.traits, difference))
  const cause =
    overwritten.length === differences.length
      ? `Someone else has written to it, and may have overwritten ${paths}`
      : `It differs from its declaration in ${paths}${risk}`
  const message = `${cause}. ${remedy(survey, subject, anew)}`
  return { ...say('changed', risk ? 'high' : 'low', message), changes: ranked.slice(0, MAX_CHANGES).map(toChange) }
}

function ofNote({ type, message, severity = 'high' }: Note): Statement {
  return say(type, severity, message)
}

function ofOrphan(survey: Survey, orphan: Orphan): Statement {
  const { address, binding } = orphan
  const cause = binding.replaced ? 'It has been replaced' : 'It is no longer declared'
  const verb = allowedRemoval(survey, orphan, { prune: true })
  const removal = verb ? `Run \`driftwarden apply ${address} --prune\` to ${verb} it, or` : 'Remove it by hand, and run'
  return say(
    'orphaned',
    'low',
    `${cause}, and is still live. ${removal} \`driftwarden forget ${address}\` to stop tracking it.`,
  )
}

function ofUnmanaged({ target }: Survey, { kind, live }: Found): Statement {
  const message = `"${clip(live.name, 100)}" is live, and nobody declared it. To declare it, run \`driftwarden import --target ${target.name}\`.`
  return say('unmanaged', unmanagedPolicy(target.policy, kind.name) === 'alert' ? 'low' : 'info', message)
}

function remedy(survey: Survey, { resource, live }: Subject, anew = false): string {
  const { address, kind, policy } = resource
  const accept = live && !kind.issuer ? `, or \`driftwarden accept ${address}\` to declare what is live` : ''
  if (policy.mode === 'observe') return `It is only observed: put it right with the tool that owns it${accept}.`
  if (kind.issuer)
    return `To mint one, run ${signedIn(survey, `rotate ${anew ? secretArgument(secretOwnedBy(resource)) : '--due'}`)}.`
  if (anew) return `To make it anew, ${howToRecreate({ survey, resource })}${accept}.`
  const apply = `\`driftwarden apply ${address}\``
  return policy.mode === 'auto' && !survey.bindings.get(address)?.matched
    ? `It is healed automatically; to heal it now, run ${apply}.`
    : `Run ${apply} to put it right${accept}.`
}
