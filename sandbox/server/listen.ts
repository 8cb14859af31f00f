import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import { ConnectionLost } from './faults.ts'

export interface Listening {
  url: string
  close(): Promise<void>
}

export async function listen(serve: typeof fetch, port: number): Promise<Listening> {
  const listener = getRequestListener(
    async (request, { outgoing }) => {
      const { url, method, headers, signal } = request
      try {
        return await serve(url, { method, headers, signal, body: request.body, duplex: 'half' })
      } catch (error) {
        if (!(error instanceof ConnectionLost || signal.aborted)) throw error
        outgoing.destroy()
        return RESPONSE_ALREADY_SENT
      }
    },
    { overrideGlobalObjects: false },
  )
  // As long as a load balancer would keep an idle connection. Node's own five seconds can pass during one large save.
  const server = createServer({ keepAliveTimeout: 60_000 }, listener).listen(port, '127.0.0.1')
  await once(server, 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve())
        server.closeAllConnections()
      }),
  }
}
