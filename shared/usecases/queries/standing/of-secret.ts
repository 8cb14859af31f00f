import { type Address, secretCommand } from '../../../core/address.ts'
import { type DeclaredSecret, mintingTarget } from '../../../core/desired-state.ts'
import { plural, sentence } from '../../../core/text.ts'
import { silenceOn } from '../../../ledger/controls.ts'
import { nextTryAfter } from '../../../ledger/retry.ts'
import { currentValue, recordOf, type SecretRecord } from '../../../ledger/secret-record.ts'
import { nextRotation, REASONS, whyDue } from '../../../rotation/schedule.ts'
import { ageOn, doubt, fileTrouble, pauseFor, SCAN } from './doubts.ts'
import type { Facts } from './facts.ts'
import { distinct, isDoubt, oldest, type Reason, reasonFor, type Standing, standingOf } from './standing.ts'

interface Parts {
  consumers: readonly { address: Address; standing: Standing }[]
  /** Of the resource that owns it. */
  owner?: Standing
}

/** A secret is current only if its value is, and every consumer is known to hold that. */
export function secretStanding(facts: Facts, secret: DeclaredSecret, { consumers, owner }: Parts): Standing {
  const parts = [...consumers.map(({ standing }) => standing), ...(owner ? [owner] : [])]
  const { checkedAt, doubts } =
    parts.length > 0
      ? {
          checkedAt: oldest(parts.map((part) => part.checked_at)),
          doubts: parts.flatMap(({ reasons }) => reasons.filter(isDoubt)),
        }
      : lastLookedAt(facts, secret)
  const reasons = [
    ...ownReasons(facts, secret, recordOf(facts.records, secret)),
    ...ofConsumers(consumers),
    ...distinct([...doubts.map((reason) => restated(reason, secret)), ...fileTrouble(facts, [secret.bundle])]),
    ...(secret.policy.mode === 'observe' ? [] : pauseFor(facts, mintingTarget(secret.origin))),
  ]
  return standingOf(reasons, checkedAt)
}

function ownReasons(facts: Facts, secret: DeclaredSecret, record: SecretRecord | undefined): Reason[] {
  const { address, owner, origin } = secret
  const findings = (facts.findings.get(owner ?? address) ?? []).map(reasonFor)
  const silenced_until = silenceOn(facts.service, owner ?? address, facts.now)?.until
  const failures = origin && record?.failures
  if (failures) {
    const next_try = owner ? undefined : nextTryAfter(failures, facts.now).toISOString()
    const told = findings.find(({ message }) => message.includes(failures.message))
    const message = `Its rotation fails: ${sentence(failures.message)}`
    const failed = told ?? { severity: 'high', message, since: failures.at, silenced_until }
    return [{ ...failed, cause: 'rotation_failed', next_try }, ...findings.filter((one) => one !== told)]
  }
  // A finding says the same with more care, once a run has got to it.
  const fault = findings.length === 0 && faultOfValue(secret, record, facts.now)
  return fault ? [{ ...fault, silenced_until }] : findings
}

function faultOfValue(secret: DeclaredSecret, record: SecretRecord | undefined, now: Date): Reason | undefined {
  const current = currentValue(record)
  const advice = `Run ${secretCommand(secret.origin ? 'rotate' : 'secret set', secret.address)}.`
  if (!current) return { cause: 'empty', severity: 'low', message: `It has no value. ${advice}` }
  if (current.state !== 'active')
    return { cause: 'leaked', severity: 'critical', message: `Its value was revoked as leaked. ${advice}` }
  if (current.expiresAt && new Date(current.expiresAt) <= now)
    return { cause: 'expired', severity: 'high', message: `Its value has expired. ${advice}`, since: current.expiresAt }
  const reason = whyDue(secret, record, now)
  const next = nextRotation(secret, record)
  const since = next && next.reason === reason ? next.at.toISOString() : undefined
  return reason && { cause: 'due', severity: 'info', message: `It is due for rotation: ${REASONS[reason]}.`, since }
}

const FAULTS_OF_CONSUMERS = [
  ['leaked', 'holds a value that has leaked', 'hold a value that has leaked'],
  ['overwritten', 'may have been overwritten', 'may have been overwritten'],
  ['behind', 'is behind', 'are behind'],
] as const

/** One reason for each cause, however many consumers have it. Their own standings say more. */
function ofConsumers(consumers: Parts['consumers']): Reason[] {
  const total = plural(new Set(consumers.map(({ address }) => address)).size, 'consumer')
  return FAULTS_OF_CONSUMERS.flatMap(([cause, ofOne, ofMany]) => {
    const having = new Map(
      consumers.flatMap(({ address, standing }) =>
        standing.reasons.filter((reason) => reason.cause === cause).map((reason) => [address, reason] as const),
      ),
    )
    const [worst] = standingOf([...having.values()], undefined).reasons
    const message = `${having.size.toLocaleString('en')} of ${total} ${having.size === 1 ? ofOne : ofMany}.`
    return worst ? [{ ...worst, message, finding: undefined }] : []
  })
}

/** Said of a consumer, "it" would now be taken for the secret. */
function restated(reason: Reason, { owner }: DeclaredSecret): Reason {
  if (reason.cause !== 'not_compared' || owner) return reason
  return { ...reason, message: `A consumer has not been compared with today's declaration. ${SCAN}` }
}

/** The store is looked at by the same schedule and commands that scan, so a secret that nothing holds goes by those. */
function lastLookedAt(facts: Facts, { address, bundle }: DeclaredSecret): { checkedAt?: string; doubts: Reason[] } {
  const [latest] = (facts.desired.config.bundles.get(bundle)?.targets ?? [])
    .flatMap((name) => {
      const at = facts.targets.get(name)?.readAt
      return at ? [{ name, at }] : []
    })
    .sort((a, b) => b.at.localeCompare(a.at))
  if (latest) return { checkedAt: latest.at, doubts: ageOn(facts, latest.name, latest.at, address) }
  return { doubts: [doubt(facts, address, { cause: 'not_compared', message: `No scan has run yet. ${SCAN}` })] }
}
