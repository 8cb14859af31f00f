import type { BundleGrant } from './desired-state.ts'

/** Why a bundle may not use a Vault server, if it may not. The server's login is the administrator's to lend. */
export function vaultRefusal({ name, vault_servers = [] }: BundleGrant, server: string): string | undefined {
  return vault_servers.includes(server)
    ? undefined
    : `bundle ${name} is not granted the Vault server ${server}: have it named in vault_servers, and in bundles.${name}.vault_servers if there are bundles`
}
