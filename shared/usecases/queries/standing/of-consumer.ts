import { type Address, parseAddress } from '../../../core/address.ts'
import type { Resource } from '../../../core/desired-state.ts'
import { sentence } from '../../../core/text.ts'
import type { Binding } from '../../../ledger/binding.ts'
import { silenceOn } from '../../../ledger/controls.ts'
import { nextTryAfter } from '../../../ledger/retry.ts'
import {
  type Consumer,
  generationHeld,
  isDeliverable,
  recordOf,
  type SecretRecord,
  valueHeld,
} from '../../../ledger/secret-record.ts'
import { pauseFor, targetOutage } from './doubts.ts'
import type { Facts } from './facts.ts'
import { type Reason, reasonFor } from './standing.ts'

/** What is wrong with the value that one field holds. It goes by the ledger, so it holds while a target is down. */
export function faultsOfConsumer(facts: Facts, secret: Address, record: SecretRecord, consumer: Consumer): Reason[] {
  const { address, path, generation } = consumer
  const silence = silenceOn(facts.service, address, facts.now) ?? silenceOn(facts.service, secret, facts.now)
  const reasons: Reason[] = []

  const held = valueHeld(record, generation)
  if (held?.leaked || held?.exposedIn)
    reasons.push({ cause: 'leaked', severity: 'critical', message: `It holds a value of ${secret} that has leaked.` })

  const changed = facts.findings
    .get(address)
    ?.find(({ type, changes }) => type === 'changed' && changes.some((change) => change.path === path))
  if (changed) reasons.push({ ...reasonFor(changed), cause: 'overwritten' })

  if (record.dispute || generation > record.generation) {
    const message = `Nobody can say which value it holds, since the record of ${secret} is behind. Run \`driftwarden recover ${secret}\`.`
    reasons.push({ cause: 'not_compared', severity: 'low', message })
  } else if (generation < record.generation) {
    const { why, nextTry } = whyBehind(facts, record, address)
    const message = `It does not hold the current value of ${secret}. ${why}`
    // A finding of the same thing knows how pressing it has become.
    const { severity = 'low', id } = facts.findings.get(address)?.find(({ type }) => type === 'stale_secret') ?? {}
    reasons.push({ cause: 'behind', severity, message, since: record.changedAt, next_try: nextTry, finding: id })
  }
  return reasons.map((reason) => ({ ...reason, silenced_until: silence?.until }))
}

/** What is only matched by name is on no secret's list of consumers, and is behind all the same. */
export function faultsOfMatched(facts: Facts, resource: Resource, binding: Binding | undefined): Reason[] {
  if (!binding?.matched || binding.gone) return []
  return (resource.policy.mode === 'observe' ? [] : resource.secrets).flatMap((field) => {
    const record = recordOf(facts.records, facts.desired.secrets.get(field.address))
    if (!record) return []
    // Even where there is no value that could be sent, it is not known to hold the right one.
    const held = generationHeld(binding.sent?.[field.path], record, field.key)
    if (!record.dispute && held >= record.generation) return []
    const consumer = { address: resource.address, path: field.path, generation: 0 }
    return faultsOfConsumer(facts, field.address, record, consumer)
  })
}

/** There is a next try only where the service will make one by itself. */
function whyBehind(facts: Facts, record: SecretRecord, address: Address): { why: string; nextTry?: string } {
  const { scope: target } = parseAddress(address)
  const nextRun = facts.now.toISOString()
  const resource = facts.desired.resources.get(address)
  const blocked = facts.findings.get(address)?.find(({ type }) => type === 'blocked')
  const { failures } = facts.targets.get(target)?.page.attempts.get(address) ?? {}
  const [[outage], [pause]] = [targetOutage(facts, target), pauseFor(facts, target)]
  const isUrgent = record.urgent && (record.changedAt ?? '') >= (pause?.since ?? '')

  if (resource?.policy.mode === 'observe') return { why: 'It is only observed, so it is sent nothing.' }
  if (!resource?.secrets.length) return { why: 'No declaration sends it one any more.' }
  if (!isDeliverable(record)) return { why: 'The secret has no value that may be sent.' }
  if (pause && !isUrgent) return { why: `It waits for \`driftwarden resume\`, since ${sentence(pause.message)}` }
  if (outage) return { why: outage.message, nextTry: nextRun }
  if (failures) {
    const nextTry = nextTryAfter(failures, facts.now).toISOString()
    return { why: `Sending it failed: ${sentence(failures.message)}`, nextTry }
  }
  return blocked ? { why: blocked.message } : { why: 'It has yet to be sent.', nextTry: nextRun }
}
