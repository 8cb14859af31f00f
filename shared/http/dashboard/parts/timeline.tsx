import type { FC } from 'hono/jsx'
import { millisecondsSince } from '../../../core/clock.ts'
import { DAY, roughly } from '../../../core/duration.ts'
import type { SecretSummary } from '../../../usecases/queries/list-secrets.ts'
import { percent } from './chart.tsx'
import { Time } from './text.tsx'

const REACHES = [1, 7, 30, 60, 90, 180].map((days) => days * DAY)
const LONGEST_REACH = 365 * DAY

/** How far a timeline must reach on each side of now to show all of these. */
export function reachOf(secrets: readonly SecretSummary[], now: Date): number {
  const distances = secrets
    .flatMap(({ createdAt, nextRotation, expiresAt }) => [createdAt, nextRotation, expiresAt])
    .map((at) => (at ? Math.abs(millisecondsSince(at, now)) : 0))
  return REACHES.find((reach) => reach >= Math.max(...distances)) ?? LONGEST_REACH
}

export const Axis: FC<{ reach: number }> = ({ reach }) => (
  <div class="axis" aria-hidden="true">
    <span>{roughly(reach)} ago</span>
    <span>now</span>
    <span>in {roughly(reach)}</span>
  </div>
)

export const Timeline: FC<{ secret: SecretSummary; reach: number; now: Date }> = ({ secret, reach, now }) => {
  const { createdAt, nextRotation, expiresAt } = secret
  if (!createdAt) return <p class="muted">No value yet</p>
  const x = (at: string): string => percent(Math.min(1, Math.max(0, 0.5 - millisecondsSince(at, now) / reach / 2)))
  const end = nextRotation ?? expiresAt
  const moment = (at: string | undefined, coming: string, past: string) => {
    const isPast = at !== undefined && new Date(at) <= now
    return (
      at && (
        <span class={isPast ? 'late' : undefined}>
          {isPast ? past : coming} <Time at={at} now={now} />
        </span>
      )
    )
  }
  return (
    <div class="timeline">
      <svg height="20" aria-hidden="true">
        <line class="track" x1="0" x2="100%" y1="10" y2="10" />
        {end && <line class="ahead" x1="50%" x2={x(end)} y1="10" y2="10" />}
        <line class="age" x1={x(createdAt)} x2="50%" y1="10" y2="10" />
        <line class="now" x1="50%" x2="50%" y1="0" y2="20" />
        {expiresAt && <line class="expiry" x1={x(expiresAt)} x2={x(expiresAt)} y1="3" y2="17" />}
        {nextRotation && <circle class="rotation" cx={x(nextRotation)} cy="10" r="5" />}
      </svg>
      <p class="moments">
        <span>{roughly(millisecondsSince(createdAt, now))} old</span>
        {moment(nextRotation, 'rotates', 'was due')}
        {moment(expiresAt, 'expires', 'expired')}
      </p>
    </div>
  )
}
