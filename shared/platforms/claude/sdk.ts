import { BaseAnthropic } from '@anthropic-ai/sdk/client'
import { Agents } from '@anthropic-ai/sdk/resources/beta/agents/agents'
import { DeploymentRuns } from '@anthropic-ai/sdk/resources/beta/deployment-runs'
import { Deployments } from '@anthropic-ai/sdk/resources/beta/deployments'
import { Environments } from '@anthropic-ai/sdk/resources/beta/environments/environments'
import { Files } from '@anthropic-ai/sdk/resources/beta/files'
import { MemoryStores } from '@anthropic-ai/sdk/resources/beta/memory-stores/memory-stores'
import { Sessions } from '@anthropic-ai/sdk/resources/beta/sessions/sessions'
import { Skills } from '@anthropic-ai/sdk/resources/beta/skills/skills'
import { Vaults } from '@anthropic-ai/sdk/resources/beta/vaults/vaults'
import type { Fetch } from '../../core/http.ts'
import type { Secret } from '../../core/secret.ts'
import { describeCall } from '../calls.ts'
import { type Federated, OAUTH_BETA } from './federation.ts'
import { failureOf, Reply } from './reply.ts'

export interface Access {
  endpoint: string
  /** One of these two. */
  token?: Secret
  federation?: Federated
  workspaceId: string | undefined
  fetch: Fetch
}

/** Only the parts of the SDK that are used, which halves what it adds to a bundle. */
export class Api extends BaseAnthropic {
  readonly agents = new Agents(this)
  readonly deploymentRuns = new DeploymentRuns(this)
  readonly deployments = new Deployments(this)
  readonly environments = new Environments(this)
  readonly files = new Files(this)
  readonly memoryStores = new MemoryStores(this)
  readonly sessions = new Sessions(this)
  readonly skills = new Skills(this)
  readonly vaults = new Vaults(this)
  /** The workspace that the latest successful reply named. */
  answeredFor: string | undefined

  constructor({ endpoint, token, federation, workspaceId, fetch }: Access) {
    // Each option that is left out would be read from an ANTHROPIC_* variable.
    super({
      // With no expiry given, the SDK would keep a token for ever. One that has passed makes it ask each time.
      ...(federation
        ? { credentials: async () => ({ token: (await federation.token()).reveal(), expiresAt: 0 }) }
        : { apiKey: token?.reveal() }),
      baseURL: endpoint,
      webhookKey: null,
      logLevel: 'off',
      openTelemetry: false,
      maxRetries: 0,
      defaultHeaders: { ...withoutCustomHeaders(), 'anthropic-workspace-id': workspaceId },
      // Without `Response`, the SDK probes for it with a request before the first upload.
      fetch: Object.assign(fetch.bind(undefined), { Response }),
      // The SDK rewraps what its `fetch` throws, but lets what a middleware throws pass as it is.
      middleware: [
        async ({ url, method = 'GET', headers, body }) => {
          // The SDK would add this further down the chain, which ends here.
          if (federation) headers.append('anthropic-beta', OAUTH_BETA)
          const answer = await fetch(url, { method, headers, body })
          const response = new Reply(answer, describeCall(method, url, answer))
          if (response.status === 401) federation?.refused()
          if (!response.ok) throw await failureOf(response)
          this.answeredFor = response.headers.get('anthropic-workspace-id') ?? this.answeredFor
          return response
        },
      ],
    })
  }
}

/**
 * The SDK adds the lines of ANTHROPIC_CUSTOM_HEADERS beneath `defaultHeaders`, where one could replace the target's
 * token. Giving each name again as undefined cancels that line, and leaves the SDK's own header of that name in place.
 */
function withoutCustomHeaders(): Record<string, undefined> {
  const lines = process.env.ANTHROPIC_CUSTOM_HEADERS?.split('\n') ?? []
  return Object.fromEntries(lines.map((line) => [line.split(':')[0]?.trim(), undefined]))
}
