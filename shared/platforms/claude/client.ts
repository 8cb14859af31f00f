import * as z from 'zod'
import type { Clock } from '../../core/clock.ts'
import { endpoint } from '../../core/http.ts'
import { credentialRef } from '../../core/placeholder.ts'
import type { Connection } from '../../core/platform.ts'
import { baseUrl } from '../calls.ts'
import { federated } from './federation.ts'
import { federationSchema } from './identity.ts'
import type { Api } from './sdk.ts'

const DEFAULT_ENDPOINT = 'https://api.anthropic.com'

export const settings = z
  .strictObject({
    token: credentialRef.optional().describe('An API key or access token.'),
    federation: federationSchema
      .optional()
      .describe('In place of `token`: trade the identity of the host for short-lived tokens.'),
    endpoint: endpoint().optional().describe(`Defaults to ${DEFAULT_ENDPOINT}.`),
    workspace_id: z
      .string()
      .regex(/^[\w-]+$/, 'write the id of the workspace, such as wrkspc_01ABC')
      .optional()
      .describe('For a token that can act on more than one workspace.'),
    activity_key: credentialRef
      .optional()
      .describe('A key with `read:compliance_activities`, with which `investigate` names the likely actor.'),
  })
  .refine(({ token, federation }) => !token !== !federation, 'give either `token` or `federation`')
export type Settings = z.infer<typeof settings>

export interface Client {
  api: Api
  clock: Clock
  /** Absent without an `activity_key`. That key is read only when this is called, and goes nowhere else. */
  readActivities?(query: URLSearchParams): Promise<Response>
}

export async function connect(target: Settings, connection: Connection): Promise<Client> {
  const { fetch, clock } = connection
  const base = baseUrl(target.endpoint ?? DEFAULT_ENDPOINT, '/v1')
  const place = { endpoint: base, workspaceId: target.workspace_id }
  const [sdk, token] = await Promise.all([import('./sdk.ts'), target.token && connection.credential(target.token)])
  const federation = target.federation && federated(target.federation, place, connection)
  const access = { ...place, token, federation, fetch }
  const { activity_key } = target
  const readActivities =
    activity_key &&
    (async (query: URLSearchParams): Promise<Response> => {
      const key = await connection.credential(activity_key)
      const headers = { 'x-api-key': key.reveal(), 'anthropic-version': '2023-06-01' }
      return fetch(`${base}/v1/compliance/activities?${query}`, { headers })
    })
  return { api: new sdk.Api(access), clock, readActivities }
}
