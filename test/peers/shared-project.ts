import { randomUUID } from 'node:crypto'
import { afterAll, beforeAll, vi } from 'vitest'
import { type SeaweedFs, startSeaweedFs } from './servers/seaweedfs.ts'
import { startVault, type Vault } from './servers/vault.ts'

/** A real bucket and a real Vault for the file that calls this. This process's SDK is pointed at that bucket. */
export function useSharedServers() {
  const servers = {} as { s3: SeaweedFs; vault: Vault }
  beforeAll(async () => {
    servers.vault = await startVault()
    servers.s3 = await startSeaweedFs()
    for (const [name, value] of Object.entries(servers.s3.env)) vi.stubEnv(name, value)
  })
  afterAll(async () => {
    vi.unstubAllEnvs()
    await Promise.all([servers.s3?.stop(), servers.vault?.stop()])
  })

  /** An unused prefix and folder, with a login that has just the policy that the manual gives. */
  async function newPlace() {
    const { s3, vault } = servers
    const path = randomUUID()
    const capabilities = ['create', 'read', 'update']
    const { role_id, secret_id } = await vault.appRole(path, {
      [`secret/data/${path}/*`]: capabilities,
      [`secret/data/driftwarden-staging/${path}/*`]: capabilities,
    })
    const login = { type: 'approle', role_id, secret_id: { env: 'SECRET_ID' } }
    return {
      config: {
        state: s3.newState(),
        secret_store: `vault://secret/${path}`,
        vault_servers: { main: { url: vault.url, login } },
      },
      env: { ...s3.env, SECRET_ID: secret_id },
      /** As another program would read it. */
      stored: async (name: string) =>
        (await vault.call('GET', `secret/data/${path}/bundles/default/${name}`)).data.data.value,
    }
  }
  return { servers, newPlace }
}
