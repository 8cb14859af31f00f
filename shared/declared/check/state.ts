import { own } from '../../core/data.ts'
import { type StateKeys, storeServer } from '../../core/shared-state.ts'
import type { Fault } from '../entry.ts'
import { suggest } from '../nearest.ts'
import type { ConfigDocument } from './schemas.ts'

/** What must hold before the bucket and the secret store can be opened. */
export function stateFaults(keys: StateKeys & { stack?: string }): Fault[] {
  const { state, stack, secret_store, vault_servers = {} } = keys
  const fault = (message: string, ...path: string[]): Fault[] => [{ path, message }]
  if (state && stack) return fault('a stack has its own bucket: keep either stack or state', 'state')
  if (secret_store && !state) return fault('this goes with `state: s3://BUCKET/PREFIX`: add that', 'secret_store')
  if (!secret_store?.startsWith('vault:')) return []

  const [names, name] = [Object.keys(vault_servers), storeServer(keys)]
  if (names.length === 0) return fault('name the server under vault_servers', 'secret_store')
  if (name === undefined) return fault(`say which server, as in vault://${names[0]}@MOUNT/PATH`, 'secret_store')
  const server = own(vault_servers, name)
  if (!server) return fault(`there is no Vault server ${name}: ${suggest(name, names)}`, 'secret_store')
  const { login } = server
  const credential = login.type === 'token' ? login.token : login.type === 'approle' ? login.secret_id : {}
  if (!('secret' in credential)) return []
  const message = 'this login opens secret_store, so its own secret cannot rest there: write { env: NAME }'
  return fault(message, 'vault_servers', name, 'login', login.type === 'token' ? 'token' : 'secret_id')
}

/** The store's login can read every secret, and a bundle chooses the paths that it asks a server for. */
export function storeGrantFaults(document: ConfigDocument): Fault[] {
  const server = storeServer(document)
  return Object.entries(document.bundles ?? {}).flatMap(([bundle, { vault_servers = [] }]) => {
    if (server === undefined || !vault_servers.includes(server)) return []
    const message = `the login of ${server} can read all of secret_store: name the server again, with a narrower login, and grant that`
    return { path: ['bundles', bundle, 'vault_servers', vault_servers.indexOf(server)], message }
  })
}
