import type { FC } from 'hono/jsx'
import { type DriftEvent, endingOf, isFindingEvent } from '../../../core/event.ts'
import type { Change } from '../../../core/finding.ts'
import { EVERY_SCOPE } from '../../../core/runtime.ts'
import { isOutage } from '../../../usecases/queries/standing/standing.ts'
import type { OpenFinding } from '../../../usecases/queries/status.ts'
import { Diff } from './diff.tsx'
import { AddressLink, Badge, label, Message, Time, type Tone } from './text.tsx'

export const FindingList: FC<{ findings: readonly OpenFinding[]; now: Date }> = ({ findings, now }) => (
  <ul class="rows findings">
    {findings.map((finding) => (
      <li>
        <Badge tone={finding.severity}>{label(finding.severity)}</Badge>
        <div>
          <AddressLink address={finding.address} />
          <Message text={finding.message} />
        </div>
        <div class="aside">
          <strong>{label(finding.type)}</strong>
          <FindingAge finding={finding} now={now} />
        </div>
      </li>
    ))}
  </ul>
)

export const FindingAge: FC<{ finding: OpenFinding; now: Date }> = ({ finding, now }) => (
  <span class="muted">
    {isOutage(finding) && 'since '}
    <Time at={finding.first_seen} now={now} />
    {finding.silenced_until && (
      <>
        {' · silence ends '}
        <Time at={finding.silenced_until} now={now} />
      </>
    )}
  </span>
)

interface EventListProps {
  events: readonly DriftEvent[]
  now: Date
  /** Leaves out the messages, the diffs and the clock times. */
  brief?: boolean
  /** The address that the page is about. It need not be repeated, and its diffs are open. */
  about?: string
}

export const EventList: FC<EventListProps> = ({ events, now, brief, about }) => {
  // An end repeats its finding's last diff, so it shows that only where the beginning is on another page.
  const begun = new Set(events.flatMap((event) => (isFindingEvent(event) && !isEnd(event) ? event.data.id : [])))
  const changesOf = (event: DriftEvent): readonly Change[] =>
    brief || !isFindingEvent(event) || (isEnd(event) && begun.has(event.data.id)) ? [] : event.data.changes
  return (
    <ol class="events">
      {events.map((event) => (
        <li class={toneOf(event)}>
          <div class="line-of">
            <span>
              <strong>{headline(event)}</strong>
              {!isFindingEvent(event) && <span class="muted">{` by ${event.data.actor}`}</span>}
              {!brief && isFindingEvent(event) && !isEnd(event) && (
                <span class="muted">{` · ${event.data.severity}`}</span>
              )}
            </span>
            <Time at={event.time} now={now} exact={!brief} />
          </div>
          {event.subject !== about && event.subject !== EVERY_SCOPE && <AddressLink address={event.subject} />}
          {!brief && !isEnd(event) && <Message text={event.data.message} />}
          {changesOf(event).length > 0 && (
            <details open={about !== undefined}>
              <summary>What differed</summary>
              <Diff changes={changesOf(event)} past />
            </details>
          )}
        </li>
      ))}
    </ol>
  )
}

/** Events are mostly their diffs, which take several times as much room in a page, and Lambda sends at most 6 MB. */
export const MAX_EVENT_BYTES = 300_000

function isEnd({ type }: DriftEvent): boolean {
  return type === 'driftwarden.finding.resolved'
}

function headline(event: DriftEvent): string {
  const [, topic = '', outcome] = event.type.split('.')
  if (isFindingEvent(event))
    return `Finding ${outcome === 'resolved' ? endingOf(event) : outcome}: ${label(event.data.type).toLowerCase()}`
  return outcome ? `${label(topic)} ${outcome}` : label(event.data.action)
}

function toneOf({ type, data }: DriftEvent): Tone {
  return /\.(resolved|applied|completed)$/.test(type) ? 'good' : data.severity
}
