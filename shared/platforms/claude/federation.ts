import * as z from 'zod'
import { digest } from '../../core/data.ts'
import { SECOND } from '../../core/duration.ts'
import { RemoteError } from '../../core/errors.ts'
import { parseReply } from '../../core/http.ts'
import type { Connection } from '../../core/platform.ts'
import { Secret } from '../../core/secret.ts'
import { chooseIdentity, type Federation } from './identity.ts'

export const OAUTH_BETA = 'oauth-2025-04-20'
const BETAS = `${OAUTH_BETA},oidc-federation-2026-04-01`
const grant = z.object({ access_token: z.string().min(1), expires_in: z.number().positive() })

/** Short-lived access tokens, in exchange for the identity of this process. */
export interface Federated {
  token(): Promise<Secret>
  /** Has the next call make a new exchange. */
  refused(): void
}

/** The SDK's own exchange is not used, since it goes by the system's clock and turns every failure into one type. */
export function federated(
  federation: Federation,
  { endpoint, workspaceId }: { endpoint: string; workspaceId: string | undefined },
  connection: Connection,
): Federated {
  const { fetch, clock, protect, accessTokens } = connection
  const key = digest([federation, endpoint, workspaceId ?? ''])

  async function exchange(): Promise<Secret> {
    const { source, federation_rule_id, token } = chooseIdentity(federation, connection)
    const { organization_id, service_account_id } = federation
    const assertion = protect(await token()).reveal()
    const askedAt = clock.now().getTime()
    const response = await fetch(`${endpoint}/v1/oauth/token`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'anthropic-beta': BETAS },
      body: JSON.stringify({
        grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer',
        ...{ assertion, federation_rule_id, organization_id, service_account_id, workspace_id: workspaceId },
      }),
    })
    const { ok, status } = response
    // Every denial is the same 401.
    const advice =
      status === 401
        ? ": check its rule and workspace_id. The Claude Console's Workload identity page has the reason"
        : ''
    if (!ok) throw new RemoteError(`Claude answered ${status} to the identity of federation.${source}${advice}`, status)
    const { access_token, expires_in } = await parseReply(response, grant, 'Claude', 'POST /v1/oauth/token')
    return new Secret(access_token, new Date(askedAt + expires_in * SECOND))
  }

  return {
    async token() {
      const token = await accessTokens.get(key, clock, exchange)
      // An earlier run may have made the exchange.
      protect(token.reveal())
      return token
    },
    refused: () => accessTokens.forget(key),
  }
}
