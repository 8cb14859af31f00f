import { parseAddress, SECRET_KIND } from '../../../core/address.ts'
import { groupBy } from '../../../core/data.ts'
import type { Finding } from '../../../core/finding.ts'
import { plural } from '../../../core/text.ts'
import { countsAsDrift, type OpenFinding } from '../status.ts'
import { doubt, doubtsOfTarget, pauseFor, SCAN } from './doubts.ts'
import type { Facts } from './facts.ts'
import { distinct, isDoubt, isOutage, oldest, type Reason, reasonFor, type Standing, standingOf } from './standing.ts'

/** A bundle may have the same name as a target. */
export function isOnTarget(name: string, { address, bundle }: Pick<Finding, 'address' | 'bundle'>): boolean {
  const { scope, kind } = parseAddress(address)
  return scope === name && (kind === '' ? bundle === null : kind !== SECRET_KIND)
}

interface Parts {
  /** The most severe first. */
  findings: readonly OpenFinding[]
  resources: readonly Standing[]
  /** Whether these are the parts of one bundle only. */
  isPartial: boolean
}

/** It sums up its parts, with one reason for all its findings and one for each other cause. */
export function targetStanding(facts: Facts, name: string, { findings, resources, isPartial }: Parts): Standing {
  const { readAt, page } = facts.targets.get(name) ?? {}
  const whole = doubtsOfTarget(facts, name)
  const unrecorded = resources.flatMap(({ reasons }) =>
    reasons.filter(({ finding, cause }) => !finding && cause !== 'paused'),
  )
  const byCause = groupBy(unrecorded, ({ cause }) => cause)
  const tally = (cause: Reason['cause'], label: string): Reason[] => {
    const reasons = byCause.get(cause) ?? []
    const [worst] = standingOf(reasons.toSorted(silencedLast), undefined).reasons
    return worst ? [{ ...worst, message: `${name} has ${plural(reasons.length, 'resource')} ${label}` }] : []
  }
  const hasLostOne =
    !isPartial && [...(page?.comparisons.keys() ?? [])].some((one) => !facts.desired.resources.has(one))
  const lost = {
    cause: 'not_compared',
    message: `A declaration on ${name} has gone since it was read. ${SCAN}`,
  } as const
  const ofParts = [
    ...tally('not_compared', `not yet compared with today's declaration. ${SCAN}`),
    ...tally('not_lately', `not compared lately. ${SCAN}`),
    ...(hasLostOne ? [doubt(facts, name, lost)] : []),
  ]

  const reasons = [
    ...distinct([...whole, ...(byCause.get('unreadable') ?? [])]),
    ...(whole.length === 0 ? ofParts : []),
    ...sumOf(findings.filter((finding) => isOnTarget(name, finding))),
    ...tally('leaked', 'holding a value that has leaked.'),
    ...tally('behind', 'without the current value of a secret.'),
    ...pauseFor(facts, name),
  ]
  const standing = standingOf(reasons, oldest([readAt, ...resources.map((one) => one.checked_at ?? readAt)]))
  if (whole[0]?.cause !== 'unreadable') return standing
  // Its findings are as old as the outage, so that is what there is to say of it.
  const [doubts, others] = [standing.reasons.filter(isDoubt), standing.reasons.filter((one) => !isDoubt(one))]
  return { ...standing, state: 'unknown', reasons: [...doubts, ...others] }
}

/** An `info` finding, such as something unmanaged, takes nothing from a target. */
function sumOf(findings: readonly OpenFinding[]): Reason[] {
  const drift = findings.filter(countsAsDrift)
  const shown = drift.length > 0 ? drift : findings.filter(({ severity }) => severity !== 'info')
  const [worst] = shown
  if (!worst || shown.every(isOutage)) return []
  const message = `${plural(shown.length, drift.length > 0 ? 'open finding' : 'silenced finding')}.`
  return [{ ...reasonFor(worst), message, since: oldest(shown.map(({ first_seen }) => first_seen)) }]
}

function silencedLast(a: Reason, b: Reason): number {
  return Number(a.silenced_until !== undefined) - Number(b.silenced_until !== undefined)
}
