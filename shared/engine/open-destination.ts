import type { Alert } from '../core/desired-state.ts'
import type { Destination } from '../core/destination.ts'
import { UserError } from '../core/errors.ts'
import { credential } from './credentials.ts'
import type { Engine } from './engine.ts'

/** Reads its credentials, and sends nothing. */
export async function openDestination(engine: Engine, { type, settings }: Alert): Promise<Destination> {
  const { fetch, clock, catalog } = engine
  const known = catalog.destinations.get(type)
  if (!known) throw new UserError(`this Driftwarden has no destination ${type}: upgrade it`)
  return known.open(settings, { fetch, clock, credential: (reference) => credential(engine, 'alerts', reference) })
}
