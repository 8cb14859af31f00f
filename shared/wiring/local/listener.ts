import { once } from 'node:events'
import { createServer } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import type { Hono } from 'hono'
import { SECOND } from '../../core/duration.ts'
import { UserError } from '../../core/errors.ts'

/** How long a stop waits for requests that have begun. */
const GRACE = 10 * SECOND

export interface Listener {
  url: string
  /** Takes no new connection, and resolves once the requests that have begun are answered. */
  close(): Promise<void>
}

export async function listen(app: Hono, host: string, port: number): Promise<Listener> {
  // Hono copies a request whose body comes in chunks, and only a real `Request` can be copied, not the adapter's own.
  const answer = ({ url, method, headers, body }: Request): Response | Promise<Response> =>
    app.fetch(new Request(url, { method, headers, body, duplex: 'half' }))
  const server = createServer(getRequestListener(answer, { overrideGlobalObjects: false }))
  const unanswered = new Set<Promise<unknown>>()
  server.on('request', (_request, response) => {
    const answered = new Promise((resolve) => response.once('close', resolve))
    unanswered.add(answered)
    void answered.then(() => unanswered.delete(answered))
  })
  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EADDRNOTAVAIL') throw error
    throw new UserError(`${host} is not an address of this machine: choose another with --host`)
  })
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close()
      const giveUp = setTimeout(() => server.closeAllConnections(), GRACE)
      while (unanswered.size > 0) await Promise.all(unanswered)
      clearTimeout(giveUp)
      // Browsers and proxies keep connections open with no request on them.
      server.closeAllConnections()
    },
  }
}
