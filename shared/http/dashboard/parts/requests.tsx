import type { FC } from 'hono/jsx'
import type { OpenRequest } from '../../../usecases/queries/service-status.ts'
import { Card } from './layout.tsx'
import { AddressLink, Badge, count, label, Message, Time } from './text.tsx'

const SHOWN = 20

/** The requests that have no outcome yet, if there are any. */
export const Requests: FC<{ requests: readonly OpenRequest[]; now: Date }> = ({ requests, now }) =>
  requests.length === 0 ? null : (
    <Card title="Open requests" aside={<span class="muted">{count(requests.length)}</span>}>
      <ul class="rows findings">
        {requests.slice(0, SHOWN).map((request) => (
          <Request request={request} now={now} />
        ))}
        {requests.length > SHOWN && <li class="muted">{`${count(requests.length - SHOWN)} more`}</li>}
      </ul>
    </Card>
  )

const Request: FC<{ request: OpenRequest; now: Date }> = ({ request, now }) => {
  const { action, address, actor, at, state, reason, nextTry, givesUpAt } = request
  return (
    <li>
      <Badge tone={state === 'waiting' ? 'low' : 'info'}>{label(state)}</Badge>
      <div>
        <AddressLink address={address} />
        {reason && <Message text={reason} />}
        {reason && (
          <p class="muted">
            Next try {new Date(nextTry) > now ? <Time at={nextTry} now={now} /> : 'at the next scan'}
            {givesUpAt && ' · given up '}
            {givesUpAt && <Time at={givesUpAt} now={now} />}
          </p>
        )}
      </div>
      <div class="aside">
        <strong>{label(action)}</strong>
        <span class="muted">
          {actor}, <Time at={at} now={now} />
        </span>
      </div>
    </li>
  )
}
