import { onTestFinished } from 'vitest'
import { ConnectionLost } from '../../sandbox/server/faults.ts'
import { listen } from '../../sandbox/server/listen.ts'

export interface Relayed {
  method: string
  /** With its query. */
  path: string
  body: string
}

/** Answers in the server's place. It may `forward` the request first, and gives nothing to break the connection. */
export type Intercept = (forward: () => Promise<Response>) => Promise<Response | undefined> | Response | undefined

/** A loopback server in front of one that the test has started, to spoil a chosen request. */
export async function startRelay(upstream: string) {
  const seen: Relayed[] = []
  const armed: { matches(request: Relayed): boolean; intercept: Intercept }[] = []
  const { url, close } = await listen(async (address, { method, headers, body }) => {
    const { pathname, search } = new URL(address)
    const request = { method, path: pathname + search, body: await new Response(body).text() }
    seen.push(request)
    const sent = [...headers].filter(([name]) => !['connection', 'content-length', 'host'].includes(name))
    const init = { method, headers: { ...Object.fromEntries(sent), 'accept-encoding': 'identity' } }
    const forward = () => fetch(upstream + request.path, { ...init, body: request.body || undefined })
    const at = armed.findIndex(({ matches }) => matches(request))
    const response = await (at < 0 ? forward() : armed.splice(at, 1)[0].intercept(forward))
    if (!response) throw new ConnectionLost()
    return response
  }, 0)
  onTestFinished(close)
  return {
    url,
    seen,
    /** For the next request whose method, path and body, joined by spaces, match. */
    once(pattern: RegExp, intercept: Intercept) {
      armed.push({ matches: ({ method, path, body }) => pattern.test(`${method} ${path} ${body}`), intercept })
    },
  }
}

export const loseReply: Intercept = async (forward) => void (await forward())
