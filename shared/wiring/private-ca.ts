import { once } from 'node:events'
import type { IncomingMessage } from 'node:http'
import { Agent, request } from 'node:https'
import { Readable } from 'node:stream'
import { createSecureContext, rootCertificates } from 'node:tls'
import type { Fetch } from '../core/http.ts'

const KEEP_IDLE_MS = 4000
const WITHOUT_A_BODY = new Set([204, 205, 304])

/**
 * Node's own `fetch` cannot be given a CA. This one trusts it beside the usual roots, since a private gateway's
 * identity provider may well be a public one. It follows no redirect.
 */
export function trusting(ca: string, plain: Fetch): Fetch {
  const secureContext = createSecureContext({ ca: [...rootCertificates, ca] })
  const agent = new Agent({ secureContext, keepAlive: true, timeout: KEEP_IDLE_MS })
  return async (input, init) => {
    if (new URL(input instanceof Request ? input.url : input).protocol !== 'https:') return plain(input, init)
    const outgoing = new Request(input, init)
    const body = outgoing.body ? Buffer.from(await outgoing.arrayBuffer()) : undefined
    const options = { method: outgoing.method, headers: Object.fromEntries(outgoing.headers), agent }
    const sent = request(outgoing.url, { ...options, signal: init?.signal ?? undefined })
    // Once the reply has begun, a failure shows in its body.
    sent.on('error', () => undefined).end(body)

    const [reply] = (await once(sent, 'response')) as [IncomingMessage]
    const { statusCode: status = 0, headersDistinct } = reply
    const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(', ')])
    if (!WITHOUT_A_BODY.has(status)) return new Response(Readable.toWeb(reply), { status, headers })
    reply.resume()
    return new Response(null, { status, headers })
  }
}
