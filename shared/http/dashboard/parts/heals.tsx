import type { FC } from 'hono/jsx'
import { plural } from '../../../core/text.ts'
import type { Heal } from '../../../usecases/queries/heals.ts'
import { link } from '../links.ts'
import { Diff } from './diff.tsx'
import { AddressLink, Badge, label, Time } from './text.tsx'

/** A larger diff is left to the resource's own page, or one heal could fill the overview. */
const MAX_DIFF_BYTES = 8000

export const HealList: FC<{ heals: readonly Heal[]; now: Date }> = ({ heals, now }) => (
  <ul class="rows heals">
    {heals.map(({ ended: { time, data }, write }) => (
      <li>
        <div class="line-of">
          <span>
            <Badge tone={data.severity}>{label(data.severity)}</Badge> <AddressLink address={data.address} />
          </span>
          <span class="muted">
            {write ? `Healed by ${write.data.actor}` : 'Ended with no write of ours'} <Time at={time} now={now} />
          </span>
        </div>
        {data.changes.length === 0 ? (
          <p class="muted">It was {data.type}.</p>
        ) : JSON.stringify(data.changes).length <= MAX_DIFF_BYTES ? (
          <Diff changes={data.changes} past />
        ) : (
          <a href={link('/resource', { address: data.address })}>
            See what differed in {plural(data.changes.length, 'field')}
          </a>
        )}
      </li>
    ))}
  </ul>
)
