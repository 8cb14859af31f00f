import { groupBy } from '../../../core/data.ts'
import type { DesiredState } from '../../../core/desired-state.ts'
import { type DriftEvent, type FindingEvent, isFindingEvent, type OutcomeEvent } from '../../../core/event.ts'
import { type Finding, highest, type Severity } from '../../../core/finding.ts'
import { isWrite } from '../heals.ts'
import { type Period, secondsBetween } from './period.ts'

/** One finding, from its opening to its end. */
export interface DriftEntry {
  id: string
  address: string
  bundle: string | null
  type: Finding['type']
  /** The highest that it had in the period. */
  severity: Severity
  paths: string[]
  message: string
  first_seen: string
  ended_at: string | null
  /** How long it was open, or has been. Null where that is unknown. */
  seconds: number | null
  /**
   * `ended`: a later read no longer showed it, though we wrote nothing. `unwatched`: it is no longer looked for, and may
   * still hold. `unknown`: the ledger no longer has it, and the history has no end for it.
   */
  outcome: 'healed' | 'accepted' | 'accepted_by_owner' | 'reverted' | 'ended' | 'open' | 'unwatched' | 'unknown'
  /** Who healed or accepted it. */
  actor: string | null
}

interface Evidence extends Period {
  desired: DesiredState
  /** Oldest first. */
  events: readonly DriftEvent[]
  /** As the ledger had them before the events were read. */
  open: readonly Finding[]
}

const RESOLUTIONS = { accepted: 'accepted_by_owner', unwatched: 'unwatched', reverted: 'reverted' } as const

export function isDealtWith({ outcome }: DriftEntry): boolean {
  return outcome !== 'open' && outcome !== 'unwatched' && outcome !== 'unknown'
}

/** Every change that was open at some time in the period, however long before that it was found. */
export function driftEntries({ desired, events, open, until }: Evidence): DriftEntry[] {
  const findingEvents = events.filter(isFindingEvent)
  const ends = new Map(findingEvents.filter(({ type }) => type.endsWith('.resolved')).map((end) => [end.data.id, end]))
  const openIds = new Set(open.map(({ id }) => id))
  // What owns a secret is made anew by that secret's rotation.
  const remedies = groupBy(events.filter(isRemedy), ({ subject }) => desired.secrets.get(subject)?.owner ?? subject)

  const entryOf = (states: readonly Finding[]): DriftEntry[] => {
    const last = states.at(-1)
    if (!last || !states.some(isUnapproved)) return []
    const { id, address, bundle, type, message, first_seen } = last
    const end = ends.get(id)
    const isOpen = !end && (openIds.has(id) || first_seen >= until)
    return [
      {
        ...{ id, address, bundle, type, message, first_seen },
        severity: highest(states.map(({ severity }) => severity)),
        paths: [...new Set(states.flatMap(({ changes }) => changes.map(({ path }) => path)))],
        ended_at: end?.time ?? null,
        seconds: end || isOpen ? secondsBetween(first_seen, end?.time ?? until) : null,
        ...(end ? endOf(end, remedies.get(address)) : { outcome: isOpen ? 'open' : 'unknown', actor: null }),
      },
    ]
  }
  return [...groupBy([...findingEvents.map(({ data }) => data), ...open], ({ id }) => id).values()]
    .flatMap(entryOf)
    .sort((a, b) => a.first_seen.localeCompare(b.first_seen) || a.address.localeCompare(b.address))
}

/** A `low` absence is of what has yet to be created, and `info` is what the policy puts up with. */
function isUnapproved({ type, severity }: Finding): boolean {
  if (severity === 'info') return false
  return type === 'missing' ? severity !== 'low' : type === 'changed' || type === 'violation' || type === 'unmanaged'
}

function isRemedy(event: DriftEvent): event is OutcomeEvent {
  return (!isFindingEvent(event) && event.data.action === 'accept') || isWrite(event)
}

function endOf({ time, data }: FindingEvent, remedies: OutcomeEvent[] = []): Pick<DriftEntry, 'outcome' | 'actor'> {
  if (data.resolution) return { outcome: RESOLUTIONS[data.resolution], actor: null }
  const remedy = remedies.findLast((one) => one.time <= time && !isOnlyOfSecret(one, data))
  if (!remedy || remedy.time < data.first_seen) return { outcome: 'ended', actor: null }
  return { outcome: remedy.data.action === 'accept' ? 'accepted' : 'healed', actor: remedy.data.actor }
}

/** A routine delivery while a finding was open did not mend it, unless it wrote one of the fields that differed. */
function isOnlyOfSecret({ data }: OutcomeEvent, { changes }: Finding): boolean {
  return data.action === 'deliver' && !changes.some(({ path }) => data.message.includes(path))
}
