import type { Address } from '../core/address.ts'
import { parseAddress, secretArgument, secretCommand } from '../core/address.ts'
import { millisecondsSince } from '../core/clock.ts'
import { own } from '../core/data.ts'
import type { DeclaredSecret } from '../core/desired-state.ts'
import { DAY, HOUR, MINUTE } from '../core/duration.ts'
import type { FindingDraft, FindingType, Severity } from '../core/finding.ts'
import { isOpen, nextOpening } from '../core/policy.ts'
import { describeFlaw, flawsFor } from '../core/secret-flaws.ts'
import { someOf } from '../core/text.ts'
import { describeDispute } from '../ledger/evidence.ts'
import type { Consumer, Unverified } from '../ledger/secret-record.ts'
import { currentValue, isLost, type SecretRecord } from '../ledger/secret-record.ts'
import type { SecretName } from './locked-secret.ts'
import { holdersOf, supersededValues } from './retire.ts'
import { nextRotation, REASONS, whyDue } from './schedule.ts'
import { hasExpired } from './transitions.ts'

/** How long a rotation may stay due, once its window has opened, before that is worth an alert. */
const OVERDUE = 6 * HOUR
/** How long consumers may keep an old value from being revoked. */
const STUCK = DAY
/** How long a store may be down before that is more than a passing fault. */
const OUTAGE = 15 * MINUTE

export interface SecretFacts extends SecretName {
  /** Absent once it is no longer declared or named. */
  secret?: DeclaredSecret
  record?: SecretRecord
  consumers: readonly Consumer[]
  /** The key that each declaration that uses it picks. */
  users: readonly { key?: string }[]
  /** Why its issuer cannot work with nobody there, if that is so. */
  needsPerson?: string
  /** It is no longer declared, and its last value still works. */
  isLeftBehind?: boolean
  /** Why the schedule or the store cannot keep its values alive, if that is so. */
  tooShortLived?: string
}

type Statement = [FindingType, Severity, string]

export function secretFindings(facts: SecretFacts, now: Date): FindingDraft[] {
  const { secret, record } = facts
  // The rest would only repeat what a ledger that is behind believes.
  if (secret && record?.dispute) return findingsForAPerson(facts)
  const statements = [
    ...(secret && record?.unreadable ? [aboutStore(secret, record.unreadable, now)] : []),
    ...(secret ? aboutCurrent(facts, secret, now) : []),
    ...(secret ? aboutFlaws(facts, secret) : []),
    ...(record ? aboutOld(facts, record, now) : []),
    ...(secret ? aboutSessions(facts, now) : []),
  ]
  return [...findingsForAPerson(facts), ...draftsOf(facts, statements)]
}

/** Those that no rotation or delivery will mend, which a plan therefore shows. */
export function findingsForAPerson(facts: Omit<SecretFacts, 'consumers' | 'users'>): FindingDraft[] {
  const { address, secret, record, isLeftBehind } = facts
  const statements: Statement[] = []
  if (secret && record?.dispute) statements.push(['blocked', 'high', describeDispute(address, record.dispute)])
  if (secret && isLost(record)) statements.push(aboutLoss(secret))
  if (secret && record?.unverified) statements.push(aboutUnverified(address, record.unverified))
  if (record) statements.push(...aboutExposure(address, record))
  if (isLeftBehind) statements.push(aboutLeftBehind(address))
  return draftsOf(facts, statements)
}

function draftsOf(facts: Pick<SecretFacts, 'address' | 'bundle' | 'secret'>, statements: Statement[]): FindingDraft[] {
  const [address, bundle] = [facts.secret?.owner ?? facts.address, facts.bundle]
  return statements.map(([type, severity, message]) => ({ address, bundle, type, severity, message, changes: [] }))
}

function* aboutCurrent(
  { record, needsPerson, tooShortLived }: SecretFacts,
  secret: DeclaredSecret,
  now: Date,
): Iterable<Statement> {
  const { address, origin, policy } = secret
  const current = currentValue(record)
  const reason = whyDue(secret, record, now)
  const obstacle = needsPerson ?? (origin && record?.noRoom)
  const [set, rotate] = [secretCommand('secret set', address), secretCommand('rotate', address)]
  if (record?.failures && origin) {
    yield ['unhealthy', 'high', `Its rotation fails: ${record.failures.message} To try again now, run ${rotate}.`]
  }
  if (current && current.state !== 'active') {
    const advice = !origin ? `Revoke it where it was issued, then run ${set}.` : (obstacle ?? `Run ${rotate}.`)
    yield ['blocked', 'critical', `Its value was revoked as leaked, and nothing has replaced it. ${advice}`]
  } else if (reason && obstacle) {
    yield ['blocked', 'high', `It is due for rotation, because ${REASONS[reason]}. ${obstacle}`]
  } else if (!current && !secret.implicit && !secret.owner && !record?.unreadable) {
    yield ['missing', 'low', `It has no value. Run ${origin ? rotate : set}.`]
  }

  const isOursToRenew = origin && policy.mode !== 'observe'
  if (isOursToRenew && tooShortLived) yield ['unhealthy', 'high', tooShortLived]
  if (current?.state === 'active' && !isOursToRenew && hasExpired(current, now)) {
    yield ['expiring', 'high', `It expired at ${current.expiresAt}, so what holds it is refused. Run ${set}.`]
    return
  }
  const next = nextRotation(secret, record)
  if (!next || next.at > now || obstacle) return
  if (!isOursToRenew) {
    const cause =
      next.reason === 'expiry'
        ? `It expires at ${current?.expiresAt}`
        : `It has been due for replacing since ${next.at.toISOString()}`
    yield ['expiring', 'low', `${cause}. Run ${set}.`]
  } else if (isOverdue(secret, next.at, current?.expiresAt, now)) {
    yield ['expiring', 'high', `Its rotation was due at ${next.at.toISOString()}, and has not happened. Run ${rotate}.`]
  }
}

function* aboutFlaws({ record, users }: SecretFacts, { address }: DeclaredSecret): Iterable<Statement> {
  const current = currentValue(record)
  if (current?.state !== 'active') return
  // An issuer's own word on the expiry outranks the value's.
  const flaws = flawsFor(current.flaws ?? [], users).filter(
    ({ type }) => type !== 'unclear_expiry' || !current.expiresAt,
  )
  if (flaws.length === 0) return
  const causes = flaws.map(
    (flaw) => describeFlaw(flaw) + (flaw.type === 'unclear_expiry' ? ' Until then it is passed over.' : ''),
  )
  const advice = current.origin
    ? `Correct its issuer, then run ${secretCommand('rotate', address)}.`
    : `To replace it, run ${secretCommand('secret set', address)}.`
  yield ['unhealthy', 'low', `${causes.join(' ')} ${advice}`]
}

/** A heal takes it out of the text, but not out of earlier versions, nor from whoever has read it. */
function* aboutExposure(address: Address, { values, current }: SecretRecord): Iterable<Statement> {
  const exposed = values.find(
    ({ id, state, origin, exposedIn }) => exposedIn && state === 'active' && (origin || id === current),
  )
  if (!exposed) return
  const revoke = `\`driftwarden revoke ${secretArgument(address)} --reason TEXT\``
  yield [
    'unhealthy',
    'critical',
    `Its value has leaked: it was found in the text of ${exposed.exposedIn}. Run ${revoke}.`,
  ]
}

function aboutLoss({ address, origin, policy }: DeclaredSecret): Statement {
  const command = secretCommand(origin && policy.mode !== 'observe' ? 'rotate' : 'secret set', address)
  const cause = 'Its value is gone from the secret store. Consumers keep what they hold, and it cannot be sent again'
  return ['missing', 'high', `${cause}. Restore it in the store, or run ${command}.`]
}

function aboutStore(
  { location }: DeclaredSecret,
  { since, message }: NonNullable<SecretRecord['unreadable']>,
  now: Date,
): Statement {
  const severity = millisecondsSince(since, now) < OUTAGE ? 'low' : 'high'
  return ['unreadable', severity, `Its store, ${location}, cannot be used, so no new value is noticed: ${message}`]
}

function aboutUnverified(address: Address, { message }: Unverified): Statement {
  const advice = `Consumers keep what they hold. Store the right value, or run ${secretCommand('secret set', address)}.`
  return ['unhealthy', 'high', `Someone put a value in the store, and it is not delivered: ${message} ${advice}`]
}

function aboutLeftBehind(address: Address): Statement {
  const advice = `If it was renamed, add \`moved_from\`. If not, run \`driftwarden revoke ${address} --reason TEXT\`, or \`driftwarden forget ${address}\` to stop tracking it.`
  return ['orphaned', 'low', `It is no longer declared, and the value that was issued for it still works. ${advice}`]
}

function isOverdue(
  { policy: { window } }: DeclaredSecret,
  dueAt: Date,
  expiresAt: string | undefined,
  now: Date,
): boolean {
  const opening = (window && !isOpen(window, dueAt) && nextOpening(window, dueAt)) || dueAt
  const expiry = expiresAt ? Date.parse(expiresAt) : Number.POSITIVE_INFINITY
  // A window that would open too late is not waited for.
  const start = (opening.getTime() < expiry ? opening : dueAt).getTime()
  return now.getTime() > Math.min(start + OVERDUE, (start + expiry) / 2)
}

function* aboutSessions({ record, consumers }: SecretFacts, now: Date): Iterable<Statement> {
  const { sessions = {}, changedAt = '' } = record ?? {}
  const launcher = consumers.find(({ address }) => own(sessions, address)?.trouble)?.address
  if (!launcher) return
  const trouble = own(sessions, launcher)?.trouble
  const severity = millisecondsSince(changedAt, now) < OUTAGE ? 'low' : 'high'
  const cause = `The sessions of ${launcher} could not be sent its new value, so the old one is not revoked: ${trouble}`
  yield ['unhealthy', severity, `${cause} Each run tries again.`]
}

function* aboutOld({ address, consumers }: SecretFacts, record: SecretRecord, now: Date): Iterable<Statement> {
  const unrevoked = record.values.find(({ state, trouble }) => state === 'doomed' && trouble)
  if (unrevoked) {
    const message = `A value that should be dead could not be revoked, and each run tries again: ${unrevoked.trouble}`
    yield ['unhealthy', unrevoked.leaked ? 'critical' : 'high', message]
  }
  const stuck = supersededValues(record).filter(
    ({ supersededAt }) => supersededAt && millisecondsSince(supersededAt, now) > STUCK,
  )
  const holders = [
    ...new Set(stuck.flatMap((value) => holdersOf(value, consumers)).map((holder) => holder.address)),
  ].sort()
  if (holders.length > 0) {
    const { name } = parseAddress(address)
    const cause = `An old value of ${name} cannot be revoked while ${someOf(holders)} may hold it`
    yield ['unhealthy', 'high', `${cause}. Run \`driftwarden apply\`, and prune or forget what is no longer declared.`]
  }
}
