import type { FC } from 'hono/jsx'
import { groupBy } from '../../../core/data.ts'
import {
  distinct,
  isDoubt,
  oldest,
  STATES,
  type Standing,
  standingOf,
} from '../../../usecases/queries/standing/standing.ts'
import type { StandingConsumer } from '../../../usecases/queries/standings.ts'
import { Reasons, StandingBadge } from './standing.tsx'
import { AddressLink, count } from './text.tsx'

/** A resource may hold a secret in several fields. Those that are not current come first. */
function byResource(consumers: readonly StandingConsumer[]): { address: string; standing: Standing }[] {
  const rank = ({ state }: Standing): number => (state === 'in_sync' ? STATES.length : STATES.indexOf(state))
  return [...groupBy(consumers, ({ address }) => address)]
    .map(([address, fields]) => {
      const reasons = distinct(fields.flatMap(({ standing }) => standing.reasons))
      return { address, standing: standingOf(reasons, oldest(fields.map(({ standing }) => standing.checked_at))) }
    })
    .sort((a, b) => rank(a.standing) - rank(b.standing))
}

export const ConsumerCount: FC<{ consumers: readonly StandingConsumer[] }> = ({ consumers }) => {
  const all = byResource(consumers)
  const current = all.filter(({ standing }) => standing.state === 'in_sync').length
  if (all.length === 0) return <>No consumers</>
  return (
    <>
      {current === all.length ? `${count(current)} up to date` : `${count(current)} of ${count(all.length)} confirmed`}
    </>
  )
}

interface ConsumersProps {
  consumers: readonly StandingConsumer[]
  shown: number
  now: Date
  onlyFaulty?: boolean
}

/** The secret's own reasons give the doubts, once for all of its consumers. */
export const Consumers: FC<ConsumersProps> = ({ consumers, shown, now, onlyFaulty }) => {
  const listed = byResource(consumers)
    .map((consumer) => ({ ...consumer, faults: consumer.standing.reasons.filter((reason) => !isDoubt(reason)) }))
    .filter(({ faults }) => !onlyFaulty || faults.length > 0)
  return listed.length === 0 ? null : (
    <ul class="consumers">
      {listed.slice(0, shown).map(({ address, standing, faults }) => (
        <li>
          <AddressLink address={address} /> <StandingBadge standing={standing} inSync="current" />
          <Reasons reasons={faults} now={now} />
        </li>
      ))}
      {listed.length > shown && <li class="muted">and {count(listed.length - shown)} more</li>}
    </ul>
  )
}
