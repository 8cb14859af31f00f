import { execFileSync } from 'node:child_process'
import dns from 'node:dns'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer, type RequestListener, type Server } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { type AddressInfo, connect, type Socket } from 'node:net'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'

// A CONNECT proxy and TLS servers on loopback. They go by names under .test, which no resolver is ever asked for.

/** A certificate for claude.test, aws.test and 127.0.0.1, which is its own CA. It is left in `dir` as NAME.pem. */
export function selfSign(dir: string, name: string) {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1'
  const names = 'subjectAltName=DNS:claude.test,DNS:aws.test,IP:127.0.0.1'
  const subject = `-subj /CN=${name} -addext ${names} -keyout ${name}.key -out ${name}.pem`
  execFileSync('openssl', `${request} ${subject}`.split(' '), { cwd: dir, stdio: 'pipe' })
  const file = join(dir, `${name}.pem`)
  return { file, cert: readFileSync(file), key: readFileSync(join(dir, `${name}.key`)) }
}

async function portOf(server: Server): Promise<number> {
  const sockets = new Set<Socket>()
  await once(server.on('connection', (socket) => sockets.add(socket)).listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  return (server.address() as AddressInfo).port
}

export function serveTls(identity: { cert: Buffer; key: Buffer }, listener: RequestListener): Promise<number> {
  return portOf(createTlsServer(identity, listener))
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
