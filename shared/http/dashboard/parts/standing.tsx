import type { FC } from 'hono/jsx'
import { own } from '../../../core/data.ts'
import { type Reason, type Standing, wordFor } from '../../../usecases/queries/standing/standing.ts'
import { Badge, label, Message, Time, type Tone } from './text.tsx'

export function toneOf({ state, reasons: [first] }: Standing): Tone {
  if (state === 'in_sync') return 'good'
  return state === 'needs_attention' && first ? first.severity : 'info'
}

/** A severity is said in words too, since not everyone can tell the colours apart. */
export const StandingBadge: FC<{ standing: Standing; inSync?: string }> = ({ standing, inSync }) => {
  const [first] = standing.reasons
  const rank = first?.silenced_until ? 'silenced' : first?.severity
  const hasRank = standing.state === 'needs_attention' || standing.state === 'noted'
  return (
    <>
      <Badge tone={toneOf(standing)}>
        {label(wordFor(standing, inSync))}
        {hasRank && ` · ${rank}`}
      </Badge>{' '}
      {standing.reasons.some(({ cause }) => cause === 'paused') && <Badge tone="info">Paused</Badge>}
    </>
  )
}

/** For a filter's choices. */
export function stateName(state: string): string {
  return own({ in_sync: 'Nothing wrong', noted: 'Silenced or info' }, state) ?? label(state)
}

/** A pause has its own notice on every page. */
export const Reasons: FC<{ reasons: readonly Reason[]; now: Date }> = ({ reasons, now }) => {
  const shown = reasons.filter(({ cause }) => cause !== 'paused')
  return shown.length === 0 ? null : (
    <ul class="reasons">
      {shown.map((reason) => (
        <li>
          <Message text={reason.message} /> <When reason={reason} now={now} />
        </li>
      ))}
    </ul>
  )
}

const When: FC<{ reason: Reason; now: Date }> = ({ reason: { since, next_try }, now }) => (
  <span class="when">
    {since && (
      <span>
        Since <Time at={since} now={now} exact />.
      </span>
    )}{' '}
    {next_try && (
      <span>Next try {new Date(next_try) > now ? <Time at={next_try} now={now} /> : 'at the next scan'}.</span>
    )}
  </span>
)

export const Checked: FC<{ standing: Standing; now: Date }> = ({ standing: { checked_at }, now }) =>
  checked_at ? (
    <>
      compared <Time at={checked_at} now={now} />
    </>
  ) : (
    <>not compared</>
  )
