import { createSandbox } from '../../sandbox/sandbox.ts'
import { bundlePage } from '../../shared/ledger/page.ts'
import { secret } from '../support/declarations.ts'
import { fakeClock } from '../support/fake-clock.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'
import { ADMIN, keyService, type Shape } from './key-service.ts'

/** A world whose secret `key` has this issuer, and in which a stand-in of this shape answers it. */
export async function worldWithService(issuer: object, shape: Shape) {
  const service = keyService(shape)
  const calls: string[] = []
  const clock = fakeClock()
  const sandbox = createSandbox({ now: clock.now })
  async function fetch(url, init) {
    if (String(url).startsWith(ENDPOINT)) return sandbox.fetch(url, init)
    const response = await service.serve(new Request(url, init))
    calls.push(`${init.method ?? 'GET'} ${url} ${response.status}`)
    return response
  }
  const world = await createWorld({ targets: [], clock, sandbox, fetch })
  await world.declare([secret('key', { issuer }), secret('other')])
  await world.setSecret('admin', ADMIN)
  await world.setSecret('other', 'other-credential')
  const record = async () => (await world.engine().ledger.read(bundlePage('default'))).secrets.get('default/secret/key')
  return { world, service, calls, record }
}
