import { AccessTokens } from '../core/access-tokens.ts'
import type { DispatcherFor } from '../core/dispatchers.ts'
import type { Fetch } from '../core/http.ts'
import { RateLimiter } from '../platforms/rate-limiter.ts'

/** Wraps the `fetch` of one target, to see each request to it. */
export type Observer = (target: string, fetch: Fetch) => Fetch

/** What the engines of one process share of the network: open connections, and each target's rate limiter and token. */
export class Network {
  readonly accessTokens = new AccessTokens()
  readonly observed: Observer
  readonly #fetches = new Map<string | undefined, Fetch>()
  readonly #rateLimiters = new Map<string, RateLimiter>()

  constructor(observer: Observer = (_target, fetch) => fetch) {
    this.observed = observer
  }

  /** Goes through the proxy that the environment names, and trusts `ca` beside the usual roots. */
  fetch(ca?: string): Fetch {
    const fetch = this.#fetches.get(ca) ?? createFetch(ca)
    this.#fetches.set(ca, fetch)
    return fetch
  }

  rateLimiterOf(target: string): RateLimiter {
    const rateLimiter = this.#rateLimiters.get(target) ?? new RateLimiter()
    this.#rateLimiters.set(target, rateLimiter)
    return rateLimiter
  }
}

/** Node's own `fetch` sends the request, since undici's would not take the `FormData` of a skill's upload for one. */
function createFetch(ca: string | undefined): Fetch {
  let dispatchers: Promise<DispatcherFor> | undefined
  return async (url, init) => {
    // Each request brings its own time limit, which may be longer than undici's.
    dispatchers ??= import('../core/dispatchers.ts').then(({ createDispatchers }) =>
      createDispatchers({ ca, headersTimeout: 0, bodyTimeout: 0 }),
    )
    const dispatcher = (await dispatchers)(new URL(url instanceof Request ? url.url : url))
    // Node's types describe the older undici that it holds. The two take the same calls.
    return fetch(url, { ...init, dispatcher: dispatcher as unknown as RequestInit['dispatcher'] })
  }
}
