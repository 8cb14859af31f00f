import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { freePort, serverHome } from './process.ts'

export const ROOT_TOKEN = 'root-token-of-this-test'

export type Vault = Awaited<ReturnType<typeof startVault>>

/** A real Vault in its development mode, on loopback, with KV version 2 at `secret/`. */
export async function startVault() {
  const home = serverHome()
  const address = `127.0.0.1:${await freePort()}`
  const url = `http://${address}`

  /** A call as the administrator. It throws unless it succeeds. */
  async function call(method: string, path: string, body?: object) {
    const headers = { 'x-vault-token': ROOT_TOKEN }
    const response = await fetch(`${url}/v1/${path}`, { method, headers, body: body && JSON.stringify(body) })
    const text = await response.text()
    if (!response.ok) throw new Error(`Vault answered ${response.status} to ${method} ${path}: ${text}`)
    return text ? JSON.parse(text) : undefined
  }

  // Clustering would take the next port too, which may not be free.
  writeFileSync(join(home.dir, 'vault.hcl'), 'disable_clustering = true\n')
  const flags = ['-dev', '-dev-no-store-token', `-dev-root-token-id=${ROOT_TOKEN}`, `-dev-listen-address=${address}`]
  const isReady = () => call('GET', 'secret/config')
  const stop = await home.serve('vault', ['server', ...flags, '-config=vault.hcl'], isReady, {
    CHECKPOINT_DISABLE: '1',
  })
  await call('POST', 'sys/auth/approle', { type: 'approle' })

  return {
    url,
    call,
    stop,
    /** Makes an AppRole with this policy, which is a map of paths to capabilities. */
    async appRole(name: string, policy: Record<string, string[]>, settings = {}) {
      const path = Object.fromEntries(Object.entries(policy).map(([path, capabilities]) => [path, { capabilities }]))
      await call('PUT', `sys/policies/acl/${name}`, { policy: JSON.stringify({ path }) })
      await call('POST', `auth/approle/role/${name}`, { token_policies: [name], token_ttl: '1h', ...settings })
      const { role_id } = (await call('GET', `auth/approle/role/${name}/role-id`)).data
      const { secret_id } = (await call('POST', `auth/approle/role/${name}/secret-id`)).data
      return { role_id, secret_id }
    },
  }
}
