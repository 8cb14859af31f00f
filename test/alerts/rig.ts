import { randomUUID } from 'node:crypto'
import { eventSchema } from '../../shared/core/event.ts'
import { guarded } from '../../shared/core/http.ts'
import { Secret } from '../../shared/core/secret.ts'

export const HOSTILE =
  '<!channel> <@U123> <https://evil.example|click> www.evil.example *bold* \u001b[2J\u202e\nfake line'

function event(type, address, data) {
  return eventSchema.parse({
    specversion: '1.0',
    id: randomUUID(),
    type: `driftwarden.${type}`,
    source: `/driftwarden/targets/${address.split('/')[0]}`,
    subject: address,
    time: '2027-01-04T09:00:00.000Z',
    datacontenttype: 'application/json',
    correlationid: 'run-1',
    data: { address, bundle: 'default', severity: 'high', ...data },
  })
}

export function finding(step, name = 'support', data = {}) {
  return event(`finding.${step}`, `prod/claude.agent/${name}`, {
    id: `finding-${name}`,
    type: 'changed',
    message: 'It can now run commands. Run `driftwarden apply`.',
    first_seen: '2027-01-04T09:00:00.000Z',
    changes: [{ path: 'tools[bash].enabled', declared: false, live: true }],
    ...data,
  })
}

export function outcome(type, address = 'default/secret/token') {
  return event(type, address, { message: 'See `driftwarden status`.', action: 'rotate', actor: 'schedule' })
}

export const many = (count, step, data) => Array.from({ length: count }, (_, n) => finding(step, `agent-${n}`, data))

/** A destination on a fake clock, whose requests are recorded and answered by `serve`. */
export async function rig(type, settings, { credential = '', serve = () => new Response('ok') } = {}) {
  let time = 0
  const requests = []
  const destination = await type.open(type.settings.parse(settings), {
    clock: {
      now: () => new Date(time),
      sleep: async (milliseconds) => {
        time += milliseconds
      },
    },
    credential: async () => new Secret(credential),
    fetch: guarded(async (url, { headers, body }) => {
      const request = { url, headers, body, json: JSON.parse(body), at: time }
      requests.push(request)
      return serve(request, requests.length)
    }),
  })
  async function deliver(events, groups?) {
    for (const batch of destination.batches(events)) await destination.send(batch, groups)
  }
  return { destination, requests, deliver }
}
