import { createSandbox } from '../../sandbox/sandbox.ts'
import { guarded } from '../../shared/core/http.ts'
import { Secret } from '../../shared/core/secret.ts'

export const NOW = new Date('2027-01-04T09:00:00Z')
export const BASE = 'http://127.0.0.1'
export const intent = (id = 'intent-1') => ({ id, at: NOW })

/** An issuer opened on the sandbox, or on `serve`, with the requests that it made. */
export function rig(type, settings, { secrets = {}, serve } = {}) {
  const sandbox = createSandbox({ now: () => NOW })
  const requests = []
  const issuer = type.open(type.schema.parse({ type: type.name, ...settings }), {
    address: 'default/secret/token',
    clock: { now: () => NOW, sleep: async () => {} },
    secret: async ({ secret }) => new Secret(secrets[secret]),
    protect: (value) => new Secret(value),
    fetch: guarded(async (url, init) => {
      requests.push({ url: String(url), headers: init.headers, body: String(init.body ?? '') })
      return serve ? serve(new Request(url, init)) : sandbox.fetch(url, init)
    }),
  })
  return { issuer, sandbox, requests }
}

export function faultsIn(type, settings) {
  const { error } = type.schema.safeParse({ type: type.name, ...settings })
  return error?.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('\n') ?? ''
}
