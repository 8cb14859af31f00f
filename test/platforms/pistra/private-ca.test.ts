import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import { createServer } from 'node:https'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { getRequestListener } from '@hono/node-server'
import { describe, expect, it, onTestFinished } from 'vitest'
import { scanNow } from '../../../shared/usecases/scan-now.ts'
import { createWorld, type World } from '../../support/world.ts'
import { documentOf } from './connect.ts'

/** Leaves NAME.pem and NAME.key in the project. */
function selfSign({ dir }: World, name: string): void {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1'
  const subject = `-subj /CN=${name} -addext subjectAltName=IP:127.0.0.1 -keyout ${name}.key -out ${name}.pem`
  execFileSync('openssl', `${request} ${subject}`.split(' '), { cwd: dir, stdio: 'pipe' })
}

async function behindTls(): Promise<{ world: World; endpoint: string }> {
  const world = await createWorld()
  selfSign(world, 'gateway')
  const [key, cert] = await Promise.all(['key', 'pem'].map((type) => readFile(join(world.dir, `gateway.${type}`))))
  const listener = getRequestListener(
    ({ url, method, headers, body }) => world.sandbox.fetch(url, { method, headers, body, duplex: 'half' }),
    { overrideGlobalObjects: false },
  )
  const server = createServer({ key, cert }, listener).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  await world.declare([{ kind: 'pistra.field', name: 'max_body_bytes', spec: { source: 'ours', value: 1024 } }])
  return { world, endpoint: `https://127.0.0.1:${(server.address() as AddressInfo).port}` }
}

describe('a gateway with a private CA', () => {
  it('is read and written once its target names that CA', async () => {
    const { world, endpoint } = await behindTls()
    await world.configure({ targets: { gateway: { endpoint, ca: { file: 'gateway.pem' } } } })
    expect((await world.apply()).remaining).toEqual([])
    expect(documentOf(world.sandbox, 'ours')).toEqual({ max_body_bytes: 1024 })
  })

  it.each([
    ['no CA', {}],
    ['another CA', { ca: { file: 'other.pem' } }],
  ])('is unreadable, and is sent no token, when its target names %s', async (_title, trust) => {
    const { world, endpoint } = await behindTls()
    selfSign(world, 'other')
    await world.configure({ targets: { prod: null, fleet: null, gateway: { endpoint, ...trust } } })
    const { findings } = await scanNow(world.engine({ fetch }))
    expect(findings).toMatchObject([{ type: 'unreadable', message: expect.stringContaining('certificate') }])
    expect(world.sandbox.requests).toEqual([])
  })
})
