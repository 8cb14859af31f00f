import { randomUUID } from 'node:crypto'
import { planRecovery, type RecoverySelection, recover } from '../../shared/usecases/commands/recover.ts'
import type { World } from '../support/world.ts'

export const keyOf = (page: string) => `ledger/${page}.json`
export const textOf = (world: World, key: string) => String(Buffer.from(world.runtime.bucket.objects.get(key).body))

/** Writes over a page from outside. Without `versions`, the bucket keeps none of it either. */
export function overwrite(world: World, page: string, text: string | undefined, { versions = true } = {}) {
  const { objects, kept } = world.runtime.bucket
  if (text === undefined) objects.delete(keyOf(page))
  else objects.set(keyOf(page), { body: Buffer.from(text), etag: randomUUID() })
  if (!versions) kept.delete(keyOf(page))
}

export async function recovered(world: World, confirmed: string[] = [], selection: RecoverySelection = {}) {
  const plan = await planRecovery(world.engine(), selection)
  return world.settled({ plan, ...(await recover(world.engine(), plan, new Set(confirmed))) })
}
