import type { DesiredState } from '../core/desired-state.ts'
import { inParallel } from '../core/parallel.ts'
import type { RotationResult } from '../rotation/rotate.ts'
import { rotateSecret } from '../rotation/rotate.ts'
import type { Due } from '../rotation/schedule.ts'
import { pendingValue } from '../rotation/transitions.ts'
import { withIssuers } from './connect.ts'
import type { Engine } from './engine.ts'
import { checkMarkers } from './read-markers.ts'

/** A secret that another's issuer needs goes first. */
export async function rotateEach(
  engine: Engine,
  desired: DesiredState,
  due: readonly Due[],
  byPerson: boolean,
  since?: Date,
): Promise<RotationResult[]> {
  const run = withIssuers(engine, desired)
  // Resuming may give a pending value up, and revoke it.
  await checkMarkers(
    engine,
    desired,
    due.flatMap(({ secret, record }) => (pendingValue(record) ? secret.address : [])),
  )
  const results: RotationResult[] = []
  const needs = ({ secret: { origin } }: Due): string[] =>
    origin && 'issuer' in origin
      ? (engine.catalog.issuers.get(origin.issuer)?.needs(origin.settings) ?? []).map(({ secret }) => secret)
      : []
  for (let waiting = due; waiting.length > 0; ) {
    const names = new Set(waiting.map(({ secret }) => `${secret.bundle}/${secret.name}`))
    const wave = new Set(waiting.filter((one) => !needs(one).some((name) => names.has(`${one.secret.bundle}/${name}`))))
    waiting = wave.size > 0 ? waiting.filter((one) => !wave.has(one)) : []
    await inParallel([...wave], async ({ secret, record, reason }) => {
      if (engine.shouldStop()) return
      results.push(await rotateSecret(run, { secret, reason, byPerson, since, generation: record?.generation ?? 0 }))
      engine.progress('Rotating', results.length, due.length)
    })
  }
  return results
}
