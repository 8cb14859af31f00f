import type { Clock } from '../core/clock.ts'
import { inParallel } from '../core/parallel.ts'
import type { Redactor } from '../core/redactor.ts'
import { ROTATION_FLOOR } from '../core/rotation-settings.ts'
import type { SecretStore, SweptVersion } from '../core/runtime.ts'
import { type RemotePlace, remotePlace } from '../core/secret-location.ts'
import type { VaultClient } from '../core/vault-client.ts'
import { StagedStore } from '../runtime/staged-store.ts'
import { vaultPaths } from '../runtime/vault-kv.ts'

type Store = Pick<SecretStore, 'current' | 'versions' | 'read' | 'stage' | 'promote'>

export interface StoreAccess {
  /** Told of every value that goes into or comes out of a store. */
  redactor: Redactor
  clock: Clock
  vault(server: string): Promise<VaultClient>
}

/** Every store as one. A location that names no remote place is in `own`. An SDK is loaded when it is first needed. */
export function allStores(own: SecretStore, access: StoreAccess): SecretStore {
  const { redactor } = access
  const opened = new Map<string, Promise<Store>>()
  async function storeOf(location: string): Promise<Store> {
    const place = remotePlace(location)
    if (!place) return own
    const key = place.store === 'vault' ? `vault ${place.server}` : place.store === 'ssm' ? 'ssm' : place.region
    const store = opened.get(key) ?? open(place, access)
    opened.set(key, store)
    return store
  }
  const current: Store['current'] = async (location) => (await storeOf(location)).current(location)

  return {
    current,
    versions: async (location) => (await storeOf(location)).versions(location),
    promote: async (location, version) => (await storeOf(location)).promote(location, version),
    stage: async (location, version, value) =>
      (await storeOf(location)).stage(location, version, redactor.remember(value)),
    async read(location, version) {
      const value = await (await storeOf(location)).read(location, version)
      return value && redactor.remember(value)
    },
    async sweep(locations) {
      const [here, remote] = [locations.filter((one) => !remotePlace(one)), locations.filter(remotePlace)]
      const found = new Map<string, SweptVersion>(here.length > 0 ? await own.sweep(here) : [])
      await inParallel(remote, async (location) => {
        // One store that is down must not stop the sweep. Asking for that location alone gives the reason.
        const version = await current(location).catch(() => undefined)
        if (version) found.set(location, version)
      })
      return found
    },
    describe: (location) => (remotePlace(location) ? location : own.describe(location)),
    pace(location) {
      const place = remotePlace(location)
      return place ? (place.store === 'secretsmanager' ? ROTATION_FLOOR : undefined) : own.pace?.(location)
    },
  }
}

async function open(place: RemotePlace, { clock, vault }: StoreAccess): Promise<Store> {
  if (place.store === 'secretsmanager')
    return (await import('../runtime/aws/secret-store.ts')).secretsManagerIn(place.region, clock)
  if (place.store === 'ssm') {
    const parameters = new (await import('../runtime/aws/parameters.ts')).Parameters()
    return new StagedStore((location) => parameters.pathsOf((remotePlace(location) as typeof place).path))
  }
  const client = await vault(place.server ?? '')
  return new StagedStore((location) => {
    const { mount, path } = remotePlace(location) as typeof place
    return vaultPaths(client, mount, path)
  })
}
