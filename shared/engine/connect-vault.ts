import type { Config } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import { Secret } from '../core/secret.ts'
import { VaultClient } from '../core/vault-client.ts'
import { credential } from './credentials.ts'
import type { Engine } from './engine.ts'

/** A client for one of `vault_servers`, which has not logged in yet. The caller has checked the bundle's grant. */
export function connectVault(engine: Engine, config: Config, name: string): VaultClient {
  const server = config.vaultServers.get(name)
  if (!server) throw new UserError(`there is no Vault server ${name}: add it to vault_servers in driftwarden.yaml`)
  return new VaultClient(server, {
    fetch: engine.fetchTrusting(server.ca),
    clock: engine.clock,
    credential: (reference) => credential(engine, 'targets', reference),
    protect: (value) => engine.redactor.remember(new Secret(value)),
  })
}
