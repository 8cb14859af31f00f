import type { FC } from 'hono/jsx'
import { type DriftEvent, endingOf, isFindingEvent } from '../../../core/event.ts'
import { EVERY_SCOPE } from '../../../core/runtime.ts'
import type { OpenFinding } from '../../../usecases/queries/status.ts'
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
  /** Leaves out the messages. */
  brief?: boolean
  /** The address that the page is about, which need not be repeated. */
  about?: string
}

export const EventList: FC<EventListProps> = ({ events, now, brief, about }) => (
  <ol class="events">
    {events.map((event) => (
      <li class={toneOf(event)}>
        <div>
          <strong>{headline(event)}</strong>
          {!isFindingEvent(event) && <span class="muted">{` by ${event.data.actor}`}</span>}
          {event.subject !== about && event.subject !== EVERY_SCOPE && <AddressLink address={event.subject} />}
          {!brief && event.type !== 'driftwarden.finding.resolved' && <Message text={event.data.message} />}
        </div>
        <Time at={event.time} now={now} />
      </li>
    ))}
  </ol>
)

function headline(event: DriftEvent): string {
  const [, topic = '', outcome] = event.type.split('.')
  if (isFindingEvent(event))
    return `Finding ${outcome === 'resolved' ? endingOf(event) : outcome}: ${label(event.data.type).toLowerCase()}`
  return outcome ? `${label(topic)} ${outcome}` : label(event.data.action)
}

function toneOf({ type, data }: DriftEvent): Tone {
  return /\.(resolved|applied|completed)$/.test(type) ? 'good' : data.severity
}
