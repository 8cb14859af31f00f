import type { Readable } from 'node:stream'
import { mapValues } from './data.ts'
import type { DispatcherFor } from './dispatchers.ts'
import { SECOND } from './duration.ts'
import { whyUnreachable } from './http.ts'

/** The SDK waits for ever by default, and a request must end well before the lease that it is made under. */
const LIMITS = { connections: 50, headersTimeout: 20 * SECOND, bodyTimeout: 20 * SECOND }

/** undici's names for a connection that timed out or was closed. The SDK retries these by Node's names alone. */
const PASSING_FAILURE = /^UND_ERR_(SOCKET|CONNECT_TIMEOUT|HEADERS_TIMEOUT|PRX_CONN)$/

interface AwsRequest {
  method: string
  protocol: string
  hostname: string
  port?: number
  path: string
  query?: Record<string, string | string[] | null>
  headers: Record<string, string>
  body?: string | Uint8Array | Readable
}

export interface AwsRequestHandler {
  handle(
    request: AwsRequest,
    options?: { abortSignal?: unknown },
  ): Promise<{ response: { statusCode: number; headers: Record<string, string>; body: Readable } }>
}

/** What each AWS client is given, so that it goes through the same proxy and trusts the same CAs as other calls. */
export interface AwsConnection {
  requestHandler: AwsRequestHandler
  /** For the clients that fetch SSO credentials, which do not inherit the handler. */
  clientConfig: { requestHandler: AwsRequestHandler }
}

export function awsConnection(): AwsConnection {
  let dispatchers: Promise<DispatcherFor> | undefined
  const requestHandler: AwsRequestHandler = {
    async handle({ method, protocol, hostname, port, path, query = {}, headers, body }, { abortSignal } = {}) {
      dispatchers ??= import('./dispatchers.ts').then(({ createDispatchers }) => createDispatchers(LIMITS))
      const origin = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}`)
      // undici refuses `Expect`, which S3's client adds to a large upload. It is not signed.
      const { Expect: _expect, ...sent } = headers
      const reply = await (await dispatchers)(origin)
        .request({ origin, path: path + searchOf(query), method, headers: sent, body, signal: abortSignal })
        .catch((error: NodeJS.ErrnoException) => {
          const failure = new Error(`${origin.origin} could not be reached: ${whyUnreachable(origin, error)}`)
          throw Object.assign(failure, { code: PASSING_FAILURE.test(error.code ?? '') ? 'ECONNRESET' : error.code })
        })
      return { response: { statusCode: reply.statusCode, headers: mapValues(reply.headers, String), body: reply.body } }
    },
  }
  return { requestHandler, clientConfig: { requestHandler } }
}

/** A space must be `%20`, as it was signed, which rules out `URLSearchParams`. */
function searchOf(query: NonNullable<AwsRequest['query']>): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => (value === null ? [name] : [name, value]).map(encodeURIComponent).join('=')),
  )
  return pairs.length > 0 ? `?${pairs.join('&')}` : ''
}
