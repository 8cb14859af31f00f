import type { Clock } from './clock.ts'
import { MINUTE } from './duration.ts'
import type { Secret } from './secret.ts'

/** Room for a request that has been given a token to be sent with it. */
const MARGIN = 2 * MINUTE

/** The short-lived tokens of a process, which its runs share: what is exchanged for one may work only once. */
export class AccessTokens {
  readonly #held = new Map<string, { token: Secret; renewAt: number }>()
  readonly #renewals = new Map<string, Promise<Secret>>()

  /** The token under `key`, or else a new one from `obtain`, which carries its expiry. A failure is not remembered. */
  async get(key: string, clock: Clock, obtain: () => Promise<Secret>): Promise<Secret> {
    const now = clock.now().getTime()
    const held = this.#held.get(key)
    if (held && now < held.renewAt) return held.token
    const renew = async (): Promise<Secret> => {
      const token = await obtain()
      const end = token.expiresAt?.getTime() ?? now
      this.#held.set(key, { token, renewAt: end - Math.min(MARGIN, (end - now) / 2) })
      return token
    }
    const renewal = this.#renewals.get(key) ?? renew().finally(() => this.#renewals.delete(key))
    this.#renewals.set(key, renewal)
    return renewal
  }

  /** For one that has been refused. */
  forget(key: string): void {
    this.#held.delete(key)
  }
}
