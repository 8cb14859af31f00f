import * as oauth from 'oauth4webapi'
import { MINUTE, SECOND } from '../../core/duration.ts'
import { messageOf, RemoteError } from '../../core/errors.ts'
import { oauthClient, oauthErrorIn } from '../../core/oauth.ts'
import type { Connection } from '../../core/platform.ts'
import type { Secret } from '../../core/secret.ts'
import { describeCall } from '../calls.ts'
import type { OAuthSettings } from './settings.ts'

/** Client-credentials tokens, fetched when first needed and renewed shortly before they expire. */
export class AccessTokens {
  readonly #settings: OAuthSettings
  readonly #connection: Connection
  #held: { token: Secret; renewAt: number } | undefined
  #renewal: Promise<Secret> | undefined

  constructor(settings: OAuthSettings, connection: Connection) {
    this.#settings = settings
    this.#connection = connection
  }

  async current(): Promise<Secret> {
    if (this.#held && this.#connection.clock.now().getTime() < this.#held.renewAt) return this.#held.token
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined
    })
    return this.#renewal
  }

  /** For a token that the gateway refused before its time. */
  discard(token: Secret): void {
    if (this.#held?.token === token) this.#held = undefined
  }

  async #renew(): Promise<Secret> {
    const askedAt = this.#connection.clock.now().getTime()
    const { access_token, expires_in = Number.POSITIVE_INFINITY } = await this.#request()
    const life = expires_in * SECOND
    this.#held = { token: this.#connection.protect(access_token), renewAt: askedAt + life - Math.min(MINUTE, life / 2) }
    return this.#held.token
  }

  async #request(): Promise<{ access_token: string; expires_in?: number }> {
    const { token_url, client_id, client_secret } = this.#settings
    const { credential, fetch } = this.#connection
    const response = await (await oauthClient(this.#settings, await credential(client_secret), fetch)).requestToken()
    const stated = await oauthErrorIn(response)
    const server = { issuer: new URL(token_url).origin }
    return oauth.processClientCredentialsResponse(server, { client_id }, response).catch((error: unknown) => {
      const cause = stated?.text ?? messageOf(error)
      // Whatever the identity provider answered, the gateway was sent nothing.
      throw new RemoteError(
        `${server.issuer} answered ${response.status} and gave no token for Pistra: ${cause} (${describeCall('POST', token_url, response)}). Check the target's oauth settings.`,
        401,
      )
    })
  }
}
