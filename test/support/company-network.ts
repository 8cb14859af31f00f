import dns from 'node:dns'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer, type RequestListener, type Server } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { type AddressInfo, connect, type Socket } from 'node:net'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'

// A CONNECT proxy and TLS servers on loopback. They go by names under .test, which no resolver is ever asked for.

/** Dummy certificates for claude.test, aws.test and 127.0.0.1. The servers here present `private.pem`. */
export const CERTIFICATES = join(import.meta.dirname, '../fixtures/certificates')

async function portOf(server: Server): Promise<number> {
  const sockets = new Set<Socket>()
  await once(server.on('connection', (socket) => sockets.add(socket)).listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  return (server.address() as AddressInfo).port
}

export function serveTls(listener: RequestListener): Promise<number> {
  const [cert, key] = ['private.pem', 'private.key'].map((name) => readFileSync(join(CERTIFICATES, name)))
  return portOf(createTlsServer({ cert, key }, listener))
}

/** Joins each tunnel to the same port on loopback, whatever the host. With a `login`, it refuses those without it. */
export async function startProxy(login?: string) {
  const tunnels: string[] = []
  const server = createServer().on('connect', ({ url = '', headers }, client) => {
    client.on('error', () => {})
    if (login && headers['proxy-authorization'] !== `Basic ${btoa(login)}`) return client.end('HTTP/1.1 407 No\r\n\r\n')
    tunnels.push(url)
    const far = connect(Number(url.split(':').at(-1)), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n')
      client.pipe(far).pipe(client)
    })
    far.on('error', () => client.destroy())
  })
  return { address: `127.0.0.1:${await portOf(server)}`, tunnels }
}

/** Sets variables of this process, and has it find every name at loopback, until the test ends. */
export function useNetwork(env: Record<string, string>) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  const lookup = vi
    .spyOn(dns, 'lookup')
    .mockImplementation((_name, { all }, found) =>
      all ? found(null, [{ address: '127.0.0.1', family: 4 }]) : found(null, '127.0.0.1', 4),
    )
  onTestFinished(() => {
    lookup.mockRestore()
    vi.unstubAllEnvs()
  })
}
