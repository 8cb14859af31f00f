import type { Anthropic, ClientOptions } from '@anthropic-ai/sdk'
import * as z from 'zod'
import type { Clock } from '../../core/clock.ts'
import { endpoint } from '../../core/http.ts'
import { credentialRef } from '../../core/placeholder.ts'
import type { Connection } from '../../core/platform.ts'
import { failureOf } from './reply.ts'

const DEFAULT_ENDPOINT = 'https://api.anthropic.com'

export const settings = z.strictObject({
  token: credentialRef.describe('An API key or access token.'),
  endpoint: endpoint().optional().describe(`Defaults to ${DEFAULT_ENDPOINT}.`),
  workspace_id: z
    .string()
    .regex(/^[\w-]+$/, 'write the id of the workspace, such as wrkspc_01ABC')
    .optional()
    .describe('For a token that can act on more than one workspace.'),
})
export type Settings = z.infer<typeof settings>

export interface Client {
  api: Anthropic['beta']
  clock: Clock
}

export async function connect(target: Settings, connection: Connection): Promise<Client> {
  const [sdk, token] = await Promise.all([import('@anthropic-ai/sdk'), connection.credential(target.token)])
  // Each option that is left out would be read from an ANTHROPIC_* variable.
  const anthropic = new sdk.Anthropic({
    apiKey: token.reveal(),
    baseURL: target.endpoint ?? DEFAULT_ENDPOINT,
    webhookKey: null,
    logLevel: 'off',
    openTelemetry: false,
    maxRetries: 0,
    // Without `Response`, the SDK probes for it with a request before the first upload.
    fetch: Object.assign(connection.fetch.bind(undefined), { Response }),
    // The SDK rewraps what its `fetch` throws, but lets what a middleware throws pass as it is.
    middleware: [
      async ({ url, method, headers, body }) => {
        const response = await connection.fetch(url, { method, headers, body })
        if (!response.ok) throw await failureOf(response)
        return response
      },
    ],
  })
  // No option turns ANTHROPIC_CUSTOM_HEADERS off, so what the SDK took from it is overwritten.
  const { _options: options } = anthropic as unknown as { _options: ClientOptions }
  options.defaultHeaders = { 'anthropic-workspace-id': target.workspace_id }
  return { api: anthropic.beta, clock: connection.clock }
}
