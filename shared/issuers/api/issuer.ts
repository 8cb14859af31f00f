import { parseAddress } from '../../core/address.ts'
import { isEmpty, isFields } from '../../core/data.ts'
import { DAY, SECOND, toMilliseconds } from '../../core/duration.ts'
import { RemoteError } from '../../core/errors.ts'
import { defineIssuer, type Intent, type Issued, type Issuer, type IssuerContext } from '../../core/issuer.ts'
import { valueAt } from '../../core/json-pointer.ts'
import type { SecretRef } from '../../core/placeholder.ts'
import { Secret } from '../../core/secret.ts'
import { statedExpiry } from '../../core/secret-json.ts'
import { confirmRevoked } from '../reply.ts'
import { ApiClient, pathStep } from './client.ts'
import { firstPosition, liveKeys, readPage, textAt } from './list.ts'
import { type ApiSettings, apiSchema, type IssueCall } from './settings.ts'

export const api = defineIssuer({
  name: 'api',
  summary: 'A key of any service whose JSON API can make one, with its calls written as data.',
  schema: apiSchema,
  needs: secretsOf,
  reach: ({ endpoint }) => ({ urls: [endpoint] }),
  open: openApi,
})

export function secretsOf({ auth, headers = {} }: ApiSettings): SecretRef[] {
  const inHeaders = Object.values(headers).filter((value) => typeof value !== 'string')
  return ['username' in auth ? auth.password : auth.token, ...inHeaders]
}

export function openApi(settings: ApiSettings, context: IssuerContext): Issuer {
  const client = new ApiClient(settings, context)
  const { list } = settings
  return {
    issue: (intent) => issue(client, settings, intent, context),
    ...(settings.revoke && { revoke: ({ handle }) => revoke(client, settings, handle) }),
    ...(list && {
      strays: async (intent) =>
        (await liveKeys(client, list)).filter(({ name }) => name.includes(intent.id)).map(({ id }) => id),
      isRevoked: async (handle) => !(await liveKeys(client, list)).some(({ id }) => id === handle),
      async check() {
        await readPage(client, list, firstPosition(list))
        return `can list the keys at ${client.service}`
      },
    }),
  }
}

async function issue(
  client: ApiClient,
  settings: ApiSettings,
  intent: Intent,
  context: IssuerContext,
): Promise<Issued> {
  const { method = 'POST', path, body, id } = settings.issue
  const life = settings.ttl ? toMilliseconds(settings.ttl) : undefined
  const end = life ? new Date(Math.floor((context.clock.now().getTime() + life) / SECOND) * SECOND) : undefined
  const inserts = {
    // The secret's name is for people, and is cut to fit the services' limits. The id is what finds a lost key.
    name: `driftwarden-${parseAddress(context.address).name.slice(0, 24)}-${intent.id}`,
    ttl_seconds: life && life / SECOND,
    expiry_time: end?.toISOString().replace('.000', ''),
    // Rounded up, since a key ends as that day begins.
    expiry_date: end && new Date(Math.ceil(end.getTime() / DAY) * DAY).toISOString().slice(0, 10),
  }
  const reply = await client.read(await client.send(method, path, body, inserts))
  const issued = issuedIn(reply, settings.issue, end)
  if (typeof issued !== 'string') return issued
  // A key was probably made, and nobody can use it. Should this fail, a search for strays still finds it.
  await revoke(client, settings, textAt(reply, id)).catch(() => undefined)
  throw new RemoteError(`${client.service} answered with ${issued}`)
}

/** What a reply gives, or else what is wrong with it, in words that quote none of it. */
function issuedIn(reply: unknown, call: IssueCall, askedEnd: Date | undefined): Issued | string {
  const found = valueAt(reply, call.value)
  const text = isFields(found) && !isEmpty(found) ? JSON.stringify(found) : textAt(reply, call.value)
  if (!text) return `no value at ${call.value}`
  const handle = textAt(reply, call.id)
  if (call.id !== undefined && !handle) return `no id at ${call.id}`
  if (handle?.includes(text)) return 'an id that holds the value, and so cannot be kept in the ledger'
  const stated = textAt(reply, call.expiry)?.replace(/^\d{4}-\d\d-\d\d$/, '$&T00:00:00Z')
  const end = statedExpiry(stated)
  if (end === 'unclear') return `an expiry at ${call.expiry} that is not a date, a time with its zone, or a Unix time`
  return { value: new Secret(text, end ?? askedEnd), handle }
}

async function revoke(client: ApiClient, { revoke, list }: ApiSettings, id: string | undefined): Promise<undefined> {
  if (!revoke || !id) return
  const { method = 'DELETE', path, body } = revoke
  const response = await client.send(
    method,
    path.replaceAll('{id}', () => pathStep(id)),
    body,
    { id },
  )
  // These may mean that it is gone already, but also a wrong path or a lost permission. Only the list can tell.
  if (list && [400, 404, 410].includes(response.status)) {
    if (!(await liveKeys(client, list)).some((key) => key.id === id)) return
  } else if ([404, 410].includes(response.status)) return
  await confirmRevoked(response, client.service)
}
