import type { Address } from '../../../core/address.ts'
import { millisecondsSince } from '../../../core/clock.ts'
import { roughly } from '../../../core/duration.ts'
import { pauseOn, silenceOn } from '../../../ledger/controls.ts'
import type { Facts } from './facts.ts'
import { isOutage, type Reason } from './standing.ts'

// Why less is known of something than its findings suggest. Resources, secrets and targets share these.

export const SCAN = 'Run `driftwarden scan`.'

/** A silence mutes a doubt's exit code as it does a finding's. It is still shown. */
export function doubt(
  { service, now }: Facts,
  address: Address,
  { cause, message, since }: Pick<Reason, 'cause' | 'message' | 'since'>,
): Reason {
  return { cause, severity: 'low', message, since, silenced_until: silenceOn(service, address, now)?.until }
}

export function targetOutage(facts: Facts, name: string): Reason[] {
  const { lastScan, readAt = '' } = facts.targets.get(name) ?? {}
  const open = facts.findings.get(name)?.find((finding) => finding.bundle === null && isOutage(finding))
  const failedAt = lastScan?.readable === false && lastScan.startedAt > readAt ? lastScan.startedAt : undefined
  const since = open?.first_seen ?? failedAt
  const message = `The target ${name} cannot be read. To check it, run \`driftwarden doctor\`.`
  return since ? [doubt(facts, name, { cause: 'unreadable', message, since })] : []
}

/** While a bundle or the config is refused, what is compared is its last good revision, and not today's. */
export function fileTrouble(facts: Facts, bundles: readonly string[]): Reason[] {
  const { broken, configProblems } = facts.desired
  const about = (address: string, bundle: string | null, isRefused: boolean): Reason[] => {
    const open = facts.findings.get(address)?.find((finding) => finding.bundle === bundle && isOutage(finding))
    if (!open && !isRefused) return []
    const subject = bundle ? `The bundle ${bundle}` : address
    const message = isRefused
      ? `${subject} is refused, so its last good revision is what is compared. Run \`driftwarden validate\`.`
      : `${subject} is not being compared. ${open?.message}`
    return [doubt(facts, address, { cause: 'unreadable', message, since: open?.first_seen })]
  }
  return [
    ...(configProblems.length > 0 ? about('driftwarden.yaml', null, true) : []),
    ...[...new Set(bundles)].flatMap((bundle) => about(bundle, bundle, broken.has(bundle))),
  ]
}

/** `checkedAt` is when something on the target was last compared. */
export function ageOn(facts: Facts, name: string, checkedAt: string | undefined, address = name): Reason[] {
  const limit = facts.desired.config.targets.get(name)?.staleAfterMs ?? 0
  if (checkedAt === undefined || millisecondsSince(checkedAt, facts.now) <= limit) return []
  const message = `The last comparison on ${name} is over ${roughly(limit)} old. Run \`driftwarden scan\`, and check the schedule.`
  return [doubt(facts, address, { cause: 'not_lately', message, since: checkedAt })]
}

/** The first that holds: it cannot be read, has never been, or has not been lately. */
export function doubtsOfTarget(facts: Facts, name: string): Reason[] {
  const { readAt } = facts.targets.get(name) ?? {}
  const outage = targetOutage(facts, name)
  if (outage.length > 0) return outage
  const message = `No scan has read ${name} yet. ${SCAN}`
  return readAt ? ageOn(facts, name, readAt) : [doubt(facts, name, { cause: 'not_compared', message })]
}

export function pauseFor({ service }: Facts, target: string | undefined): Reason[] {
  const pause = pauseOn(service, target)
  if (!pause) return []
  const what = pause.target ? `unattended writes to ${pause.target}` : 'all unattended writes'
  const message = `${pause.actor} paused ${what}${pause.reason ? `: ${pause.reason}` : '.'}`
  return [{ cause: 'paused', severity: 'info', message, since: pause.at }]
}
