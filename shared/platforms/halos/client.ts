import * as z from 'zod'
import { RemoteError, UserError } from '../../core/errors.ts'
import { endpoint, parseReply } from '../../core/http.ts'
import { credentialRef } from '../../core/placeholder.ts'
import type { Connection } from '../../core/platform.ts'
import type { Secret } from '../../core/secret.ts'
import { baseUrl, describeRefusal, type Reply, sendJson } from '../calls.ts'
import { mintReply, STATUS, type Status, type StatusRoute, type Token, tokenReply, tokensReply } from './replies.ts'

const PREFIX = '/api/v1'

export const SESSION_VARIABLE = 'HALO_SESSION'
export const NEEDS_SESSION = `Only a signed-in admin can mint a Halos token: set ${SESSION_VARIABLE} to their halo_session cookie, and run \`driftwarden rotate --due\`.`

export const settingsSchema = z.strictObject({
  endpoint: endpoint().describe("The server's URL."),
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
  /** The next step after a 403, in place of the usual one. */
  ifForbidden?: string
}

const NEXT_STEPS: Record<number, string> = {
  400: 'Correct the declaration.',
  403: 'Give the target a credential whose role and scope allow this.',
  404: "Check the target's endpoint.",
  409: 'Revoke tokens that are no longer used.',
}
const REPLACE_TOKEN = `Give the target a live token, or set ${SESSION_VARIABLE} and run \`driftwarden rotate\` to mint one.`
const OUT_OF_SCOPE = `The token may still work, and this credential will never revoke it: give the target an admin token whose scope covers it, or set ${SESSION_VARIABLE} to such an admin's cookie and run the command again.`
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
    return parse(await this.#asService({ path: route }), STATUS[route])
  }

  async tokens(): Promise<Token[]> {
    return (await parse(await this.#asService({ path: 'service-tokens' }), tokensReply)).tokens
  }

  async mint(request: MintRequest): Promise<{ value: Secret; token: Token }> {
    const reply = await this.#asPerson({ path: 'service-tokens', body: request })
    const { token, serviceToken } = await parse(reply, mintReply)
    return { value: this.#connection.protect(token), token: serviceToken }
  }

  async revoke(id: string, reason: string): Promise<void> {
    const call = {
      path: `service-tokens/${encodeURIComponent(id)}/revoke`,
      body: { reason },
      ifForbidden: OUT_OF_SCOPE,
    }
    try {
      // A person's scope may reach a token that ours does not.
      await parse(await this.#asService(call, [401, 403]), tokenReply)
    } catch (error) {
      // A proxy may answer 404 too, so only the list can say that there is nothing to revoke.
      const notFound = error instanceof RemoteError && error.status === 404
      if (!notFound || (await this.tokens()).some((token) => token.id === id)) throw error
    }
  }

  /** A session stands in for a token that has no value or is refused, which is how our own is minted and replaced. */
  async #asService(call: Call, refusals = [401]): Promise<Reply> {
    try {
      return await this.#withToken(call)
    } catch (error) {
      const unusable =
        error instanceof UserError || (error instanceof RemoteError && refusals.includes(error.status ?? 0))
      if (unusable && this.canMint) return this.#asPerson(call)
      throw error
    }
  }

  async #withToken(call: Call): Promise<Reply> {
    const token = await this.#connection.credential(this.#settings.token)
    if (this.#refused?.token.reveal() === token.reveal()) throw this.#refused.error
    const reply = await this.#send(call, { authorization: `Bearer ${token.reveal()}` })
    if (reply.response.ok) return reply
    const error = await failure(reply, { 401: REPLACE_TOKEN, 403: call.ifForbidden })
    if (error.status === 401) this.#refused = { token, error }
    throw error
  }

  async #asPerson(call: Call): Promise<Reply> {
    const { session } = this.#connection
    if (!session) throw new UserError(NEEDS_SESSION)
    const reply = await this.#send(call, { cookie: `halo_session=${session.reveal()}` })
    if (reply.response.ok) return reply
    throw await failure(reply, { 401: SIGN_IN_AGAIN, 403: call.ifForbidden })
  }

  #send({ path, body }: Call, credential: Record<string, string>): Promise<Reply> {
    const url = `${baseUrl(this.#settings.endpoint, PREFIX)}${PREFIX}/${path}`
    return sendJson(this.#connection.fetch, body ? 'POST' : 'GET', url, credential, body)
  }
}

function parse<T>({ response, call }: Reply, schema: z.ZodType<T>): Promise<T> {
  return parseReply(response, schema, 'Halos', call)
}

async function failure(reply: Reply, nextSteps: Record<number, string | undefined>): Promise<RemoteError> {
  const { status } = reply.response
  const next = nextSteps[status] ?? NEXT_STEPS[status] ?? 'Try again later.'
  return new RemoteError(`Halos answered ${status}${await describeRefusal(reply)}. ${next}`, status)
}
