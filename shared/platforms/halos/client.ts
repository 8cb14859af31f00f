import * as z from 'zod'
import { RemoteError, UserError } from '../../core/errors.ts'
import { endpoint, parseReply } from '../../core/http.ts'
import { credentialRef } from '../../core/placeholder.ts'
import type { Connection } from '../../core/platform.ts'
import type { Secret } from '../../core/secret.ts'
import { mintReply, STATUS, type Status, type StatusRoute, type Token, tokenReply, tokensReply } from './replies.ts'

export const SESSION_VARIABLE = 'HALO_SESSION'
export const NEEDS_SESSION = `Only a signed-in admin can mint a Halos token: set ${SESSION_VARIABLE} to their halo_session cookie, and run \`driftwarden rotate --due\`.`

export const settingsSchema = z.strictObject({
  endpoint: endpoint().describe("The server's URL, without /api/v1."),
  token: credentialRef.describe('A service token. It needs the admin role where tokens are declared.'),
})
export type Settings = z.infer<typeof settingsSchema>

export interface MintRequest {
  name: string
  role: string
  description: string
  ttl?: string
  owner?: string
  scope?: { rings?: string[]; units?: string[] }
}

interface Call {
  path: string
  /** Makes it a POST. */
  body?: object
}

const NEXT_STEPS: Record<number, string> = {
  400: 'Correct the declaration.',
  403: 'Give the target a credential whose role and scope allow this.',
  404: "Check the target's endpoint.",
  409: 'Revoke tokens that are no longer used.',
}
const REPLACE_TOKEN = `Give the target a live token, or set ${SESSION_VARIABLE} and run \`driftwarden rotate\` to mint one.`
const SIGN_IN_AGAIN = `Sign in to Halos again, and set ${SESSION_VARIABLE} to the new halo_session cookie.`

/** All that Driftwarden can ask of Halos. Minting and revoking a service token are its only writes. */
export class HalosClient {
  readonly #settings: Settings
  readonly #connection: Connection
  /** Halos locks out an address that keeps sending bad tokens, so one that it has refused is not sent again. */
  #refused: { token: Secret; error: RemoteError } | undefined

  constructor(settings: Settings, connection: Connection) {
    this.#settings = settings
    this.#connection = connection
  }

  get canMint(): boolean {
    return this.#connection.session !== undefined
  }

  async status<Route extends StatusRoute>(route: Route): Promise<Status[Route]> {
    return parseReply(await this.#asService({ path: route }), STATUS[route], 'Halos')
  }

  async tokens(): Promise<Token[]> {
    return (await parseReply(await this.#asService({ path: 'service-tokens' }), tokensReply, 'Halos')).tokens
  }

  async mint(request: MintRequest): Promise<{ value: Secret; token: Token }> {
    const response = await this.#asPerson({ path: 'service-tokens', body: request })
    const { token, serviceToken } = await parseReply(response, mintReply, 'Halos')
    return { value: this.#connection.protect(token), token: serviceToken }
  }

  async revoke(id: string, reason: string): Promise<void> {
    try {
      const path = `service-tokens/${encodeURIComponent(id)}/revoke`
      await parseReply(await this.#asService({ path, body: { reason } }), tokenReply, 'Halos')
    } catch (error) {
      // A proxy may answer 404 too, so only the list can say that there is nothing to revoke.
      const notFound = error instanceof RemoteError && error.status === 404
      if (!notFound || (await this.tokens()).some((token) => token.id === id)) throw error
    }
  }

  /** A session stands in for a token that has no value or is refused, which is how our own is minted and replaced. */
  async #asService(call: Call): Promise<Response> {
    try {
      return await this.#withToken(call)
    } catch (error) {
      const unusable = error instanceof UserError || (error instanceof RemoteError && error.status === 401)
      if (unusable && this.canMint) return this.#asPerson(call)
      throw error
    }
  }

  async #withToken(call: Call): Promise<Response> {
    const token = await this.#connection.credential(this.#settings.token)
    if (this.#refused?.token.reveal() === token.reveal()) throw this.#refused.error
    const response = await this.#send(call, { authorization: `Bearer ${token.reveal()}` })
    if (response.ok) return response
    const error = await failure(call, response, REPLACE_TOKEN)
    if (error.status === 401) this.#refused = { token, error }
    throw error
  }

  async #asPerson(call: Call): Promise<Response> {
    const { session } = this.#connection
    if (!session) throw new UserError(NEEDS_SESSION)
    const response = await this.#send(call, { cookie: `halo_session=${session.reveal()}` })
    if (response.ok) return response
    throw await failure(call, response, SIGN_IN_AGAIN)
  }

  #send({ path, body }: Call, credential: Record<string, string>): Promise<Response> {
    return this.#connection.fetch(`${this.#settings.endpoint.replace(/\/+$/, '')}/api/v1/${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { accept: 'application/json', ...(body && { 'content-type': 'application/json' }), ...credential },
      body: body && JSON.stringify(body),
    })
  }
}

async function failure({ path }: Call, response: Response, ifUnauthorised: string): Promise<RemoteError> {
  const { status } = response
  const { data } = z.object({ error: z.string() }).safeParse(await response.json().catch(() => undefined))
  const next = status === 401 ? ifUnauthorised : (NEXT_STEPS[status] ?? 'Try again later.')
  return new RemoteError(`Halos answered ${status} for /${path}${data ? `: ${data.error}` : ''}. ${next}`, status)
}
