import { inParallel } from '../core/parallel.ts'
import type { SecretStore, SweptVersion } from '../core/runtime.ts'
import type { VaultFolder } from '../core/shared-state.ts'
import type { VaultClient } from '../core/vault-client.ts'
import { StagedStore } from './staged-store.ts'
import { vaultPaths } from './vault-kv.ts'

/** Driftwarden's own store as a folder in Vault's KV engine, with a key for each location. */
export class VaultSecretStore extends StagedStore implements SecretStore {
  readonly #folder: VaultFolder

  constructor(client: () => VaultClient, folder: VaultFolder) {
    super((location) => vaultPaths(client(), folder.mount, keyOf(folder, location)))
    this.#folder = folder
  }

  /** Vault's listings have no versions, so this takes a call for each location. */
  async sweep(locations: readonly string[]): Promise<Map<string, SweptVersion>> {
    const found = await inParallel(locations, async (location) => ({ location, version: await this.current(location) }))
    return new Map(found.flatMap(({ location, version }) => (version ? [[location, version]] : [])))
  }

  describe(location: string): string {
    const { mount } = this.#folder
    return `vault://${mount}${mount.includes('/') ? '//' : '/'}${keyOf(this.#folder, location)}`
  }
}

function keyOf({ path }: VaultFolder, location: string): string {
  return `${path}/${location.replace(/^\//, '')}`
}
