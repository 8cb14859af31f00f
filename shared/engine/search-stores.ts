import type { DeclaredSecret } from '../core/desired-state.ts'
import { inParallel } from '../core/parallel.ts'
import type { Run } from '../core/run.ts'
import { isOwnLocation, remotePlace } from '../core/secret-location.ts'
import { findStoreChanges, type StoreChange, type StoreSearch, unreadableStore } from '../rotation/notice.ts'

/**
 * What the stores have that the records lack. An outside secret that cannot be read holds up no other. One that is given
 * by name is read by itself, since a listing also shows secrets that we may not read.
 */
export async function searchStores(run: Run, search: StoreSearch): Promise<StoreChange[]> {
  const { secrets, records } = search
  const swept = await findStoreChanges(run, { ...search, secrets: secrets.filter((one) => !isNamedOutside(one)) })
  const named = await inParallel(secrets.filter(isNamedOutside), (secret) =>
    findStoreChanges(run, { ...search, secrets: [secret], suspects: () => true }).catch((error: unknown) =>
      unreadableStore(run, secret, records, error),
    ),
  )
  return [...swept, ...named.flat()]
}

function isNamedOutside({ location }: DeclaredSecret): boolean {
  return !isOwnLocation(location) && !remotePlace(location)
}
