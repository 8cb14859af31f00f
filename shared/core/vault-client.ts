import * as z from 'zod'
import type { Clock } from './clock.ts'
import type { Fields } from './data.ts'
import { SECOND } from './duration.ts'
import { RemoteError, UserError } from './errors.ts'
import { type Fetch, parseReply } from './http.ts'
import type { CredentialRef } from './placeholder.ts'
import { jsonFields } from './redactor.ts'
import { revealAll, type Secret } from './secret.ts'
import { signedIdentity } from './vault-aws-login.ts'
import type { VaultServer } from './vault-server.ts'

export interface VaultConnection {
  /** Timed, size-limited and never redirected. */
  fetch: Fetch
  clock: Clock
  credential(reference: CredentialRef): Promise<Secret>
  /** Makes a secret of a value, and has it hidden wherever it is echoed. */
  protect(value: string): Secret
}

export interface VaultCall {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE'
  /** Under `/v1/`, and not yet escaped. */
  path: string
  query?: Record<string, string>
  /** Sent as JSON, with each `Secret` in it opened. */
  body?: Fields
}

interface Login {
  token: Secret
  /** When to log in again, in milliseconds since 1970. */
  renewAt: number
  /** Absent where a login gave no end, and for a token that was given to us. */
  expiresAt?: Date
}

const loginReply = z.object({ auth: z.object({ client_token: z.string().min(1), lease_duration: z.number() }) })
const lookupReply = z.object({ data: z.object({ ttl: z.number() }) })
const errorReply = z.object({ errors: z.array(z.string()) })

/**
 * Logs in when it is first used, and again half way through the token's life. It does not log out unasked, since that
 * ends every lease made with the token, and it never repeats a call, since even a `GET` may mint.
 */
export class VaultClient {
  /** Names the server in a message. */
  readonly service: string
  readonly #server: VaultServer
  readonly #connection: VaultConnection
  #held: Login | undefined
  #renewal: Promise<Login> | undefined

  constructor(server: VaultServer, connection: VaultConnection) {
    this.service = `the Vault server ${server.name}`
    this.#server = server
    this.#connection = connection
  }

  /** Gives the reply, whatever its status. It throws if there is none, or if the login fails. */
  async send(call: VaultCall): Promise<Response> {
    const { token } = await this.#login()
    return this.#request(call, { 'x-vault-token': token.reveal() })
  }

  /** The JSON of a successful reply. Any other throws. */
  async read<T>(call: VaultCall, schema: z.ZodType<T>): Promise<T> {
    const response = await this.send(call)
    if (!response.ok) throw await this.failure(call, response)
    return parseReply(response, schema, this.service, `${call.method} ${call.path}`)
  }

  /** When the token ends, and with it every lease that it made. Undefined if it never does. */
  async tokenExpiry(): Promise<Date | undefined> {
    if (this.#server.login.type !== 'token') return (await this.#login()).expiresAt
    const askedAt = this.#connection.clock.now().getTime()
    const { ttl } = (await this.read({ method: 'GET', path: 'auth/token/lookup-self' }, lookupReply)).data
    return ttl ? new Date(askedAt + ttl * SECOND) : undefined
  }

  /** Ends the token of this client's own login, and every lease made with it. A token that was given to us stays. */
  async logOut(): Promise<void> {
    if (!this.#held || this.#server.login.type === 'token') return
    const { token } = this.#held
    this.#held = undefined
    await this.#request({ method: 'POST', path: 'auth/token/revoke-self' }, { 'x-vault-token': token.reveal() })
  }

  /** The error for a reply that is not a success, with Vault's own reasons. */
  async failure({ method, path }: VaultCall, response: Response): Promise<RemoteError> {
    const { errors = [] } = errorReply.safeParse(jsonFields(await response.text())).data ?? {}
    const reasons = errors.map((error) =>
      error
        .replace(/^\d+ errors? occurred:\s*\*/, '')
        .replace(/\s+/g, ' ')
        .trim(),
    )
    const summary = `${this.service} answered ${response.status} to ${method} ${path}`
    return new RemoteError([summary, ...reasons].join(': '), response.status)
  }

  async #login(): Promise<Login> {
    if (this.#held && this.#connection.clock.now().getTime() < this.#held.renewAt) return this.#held
    this.#renewal ??= this.#logIn().finally(() => {
      this.#renewal = undefined
    })
    this.#held = await this.#renewal
    return this.#held
  }

  async #logIn(): Promise<Login> {
    const { login, name } = this.#server
    const { credential, protect, clock } = this.#connection
    if (login.type === 'token') return { token: await credential(login.token), renewAt: Number.POSITIVE_INFINITY }

    const body =
      login.type === 'approle'
        ? { role_id: login.role_id, secret_id: await credential(login.secret_id) }
        : { role: login.role, ...(await signedIdentity(login, protect)) }
    const call: VaultCall = { method: 'POST', path: `auth/${login.mount ?? login.type}/login`, body }
    const askedAt = clock.now().getTime()
    const response = await this.#request(call, {})
    if (!response.ok) {
      const failure = await this.failure(call, response)
      throw failure.refused ? new UserError(`${failure.message}. Check vault_servers.${name}.login`) : failure
    }
    const { client_token, lease_duration } = (await parseReply(response, loginReply, this.service, call.path)).auth
    const life = lease_duration ? lease_duration * SECOND : Number.POSITIVE_INFINITY
    const expiresAt = lease_duration ? new Date(askedAt + life) : undefined
    return { token: protect(client_token), renewAt: askedAt + life / 2, expiresAt }
  }

  #request({ method, path, query, body }: VaultCall, headers: Record<string, string>): Promise<Response> {
    const { url, namespace } = this.#server
    const steps = path.split('/')
    if (steps.some((step) => /^\.{0,2}$/.test(step))) throw new UserError(`${path} is not a path in Vault`)
    const search = query ? `?${new URLSearchParams(query)}` : ''
    return this.#connection.fetch(`${url.replace(/\/$/, '')}/v1/${steps.map(encodeURIComponent).join('/')}${search}`, {
      method,
      headers: {
        ...headers,
        ...(namespace && { 'x-vault-namespace': namespace }),
        ...(body && { 'content-type': 'application/json' }),
      },
      body: body && JSON.stringify(revealAll(body)),
    })
  }
}
