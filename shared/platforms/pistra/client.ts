import * as z from 'zod'
import { RemoteError, UserError } from '../../core/errors.ts'
import { parseReply } from '../../core/http.ts'
import type { Connection } from '../../core/platform.ts'
import type { Secret } from '../../core/secret.ts'
import { describeRefusal, type Reply, sendJson } from '../calls.ts'
import { AccessTokens } from './access-tokens.ts'
import { type Route, urlOf } from './routes.ts'
import { ONE_CREDENTIAL, type Settings } from './settings.ts'

const revision = z.int().min(0)
/** A name of dots alone would climb out of its route. */
const listed = z.object({ name: z.string().regex(/[^.]/), revision })
const listReply = z.object({ sources: z.array(listed).nullable() })
const sourceReply = z.object({ revision, document: z.string() })

export type ListedSource = z.infer<typeof listed>
export type StoredSource = z.infer<typeof sourceReply>

interface Call {
  method: 'GET' | 'PUT' | 'DELETE'
  route: Route
  name?: string
  query?: string
  body?: object
}

const INVALID = 'Correct the declaration, or what it refers to.'
const NEXT_STEPS: Record<number, string> = {
  400: INVALID,
  401: "Check the target's token or oauth settings.",
  403: "Grant this in the gateway's admin policy.",
  409: 'Someone else is writing this source: find that writer, then apply again.',
  422: INVALID,
  501: 'A single-node gateway has nowhere to keep sources: point the target at a cluster.',
}

export class PistraClient {
  readonly #settings: Settings
  readonly #connection: Connection
  readonly #accessTokens: AccessTokens | undefined

  constructor(settings: Settings, connection: Connection) {
    if (settings.token && settings.oauth) throw new UserError(ONE_CREDENTIAL)
    this.#settings = settings
    this.#connection = connection
    this.#accessTokens = settings.oauth && new AccessTokens(settings.oauth, connection)
  }

  get listPath(): string {
    return new URL(urlOf('list_sources', this.#settings)).pathname
  }

  async listSources(): Promise<ListedSource[]> {
    return (await parse(await this.#call({ method: 'GET', route: 'list_sources' }), listReply)).sources ?? []
  }

  /** Undefined after a 404, which a wrong route gives too: it means absence only if the list agrees. */
  async getSource(name: string): Promise<StoredSource | undefined> {
    try {
      return await parse(await this.#call({ method: 'GET', route: 'get_source', name }), sourceReply)
    } catch (error) {
      if (hasStatus(error, 404)) return undefined
      throw error
    }
  }

  /** `revision` is the one that was read, or 0 to create. Resolves to the new one. */
  async putSource(name: string, { document, revision }: StoredSource): Promise<number> {
    const reply = await this.#call({ method: 'PUT', route: 'put_source', name, body: { document, revision } })
    return (await parse(reply, listed)).revision
  }

  async deleteSource(name: string, revision: number): Promise<void> {
    try {
      const query = `?revision=${revision}`
      await acknowledged(await this.#call({ method: 'DELETE', route: 'delete_source', name, query }))
    } catch (error) {
      if (!hasStatus(error, 404) || (await this.isListed(name))) throw error
    }
  }

  async putSecret(name: string, value: Secret): Promise<void> {
    await acknowledged(await this.#call({ method: 'PUT', route: 'put_secret', name, body: { value: value.reveal() } }))
  }

  async isListed(name: string): Promise<boolean> {
    return (await this.listSources()).some((source) => source.name === name)
  }

  /** Gives a lagging node, or a rival writer, a little longer with each try. */
  backOff(tries: number): Promise<void> {
    return this.#connection.clock.sleep(100 * 2 ** (tries - 1))
  }

  async #call(call: Call): Promise<Reply> {
    const { token } = this.#settings
    const bearer = await (token ? this.#connection.credential(token) : this.#accessTokens?.current())
    let reply = await this.#send(call, bearer)
    if (reply.response.status === 401 && bearer && this.#accessTokens) {
      this.#accessTokens.discard(bearer)
      reply = await this.#send(call, await this.#accessTokens.current())
    }
    if (reply.response.ok) return reply
    throw await failure(call.route, reply)
  }

  #send({ method, route, name, query = '', body }: Call, bearer: Secret | undefined): Promise<Reply> {
    const url = urlOf(route, this.#settings, name) + query
    const auth = bearer ? { authorization: `Bearer ${bearer.reveal()}` } : {}
    return sendJson(this.#connection.fetch, method, url, auth, body)
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof RemoteError && error.status === status
}

export function routeAdvice(route: Route): string {
  return `Driftwarden's routes are assumed, and may not fit this gateway: check the target's endpoint, or set routes.${route}.`
}

function parse<T>({ response, call }: Reply, schema: z.ZodType<T>): Promise<T> {
  return parseReply(response, schema, 'Pistra', call)
}

/** A maintenance page with status 200 must not pass for a write that was done. */
async function acknowledged(reply: Reply): Promise<void> {
  if (reply.response.body) await parse(reply, z.object({}))
}

async function failure(route: Route, reply: Reply): Promise<RemoteError> {
  const { status } = reply.response
  const next = status === 404 || status === 405 ? routeAdvice(route) : (NEXT_STEPS[status] ?? 'Try again later.')
  return new RemoteError(`Pistra answered ${status} to ${route}${await describeRefusal(reply)}. ${next}`, status)
}
