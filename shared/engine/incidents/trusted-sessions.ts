import { groupBy } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Kind } from '../../core/kind.ts'
import { inParallel } from '../../core/parallel.ts'
import type { Pinned, Session } from '../../core/session.ts'
import { readVersions, type Version } from '../../reconcile/observe/versions.ts'
import { type Engine, servicePage } from '../engine.ts'
import { againstDeclaration, overridesIn } from './investigate.ts'
import { type Known, readerFor, subjectOf } from './subject.ts'

/**
 * Those of a launcher's sessions that may be sent its secrets. Each runs what the launcher's declaration names, where it
 * names, with no override. Its lead and each delegate are on a version that we wrote or that is as declared, and none is
 * quarantined. Any doubt leaves a session out.
 */
export async function trustedSessions(
  engine: Engine,
  client: unknown,
  { known, kind, launcher }: { known: Known; kind: Kind; launcher: Resource },
  sessions: readonly Session[],
): Promise<Session[]> {
  const named = launcher.refs.map(({ id, address }) => (address === undefined ? id : known.bindings.get(address)?.id))
  const inPlace = sessions.filter(({ lead, environment }) => named.includes(lead.id) && named.includes(environment))

  const sound = new Map<string, Version>()
  await inParallel([...groupBy(inPlace.flatMap(pinsOf), ({ id }) => id)], async ([id, pins]) => {
    const subject = subjectOf(known, kind, id)
    const oldest = pins.reduce((least, { version }) => Math.min(least, version), Number.POSITIVE_INFINITY)
    for (const one of await readVersions(readerFor(engine, known, client), subject, oldest)) {
      if (one.ours || againstDeclaration(subject, one)?.differences.length === 0)
        sound.set(keyOf({ id, version: one.version }), one)
    }
  })

  // Read last, so that it is as fresh as it can be when the secret goes.
  const { quarantines = [] } = await servicePage(engine)
  const isClear = (pin: Pinned): boolean => sound.has(keyOf(pin)) && !quarantines.some(({ id }) => id === pin.id)
  return inPlace.filter((session) => {
    const lead = sound.get(keyOf(session.lead))
    return lead && pinsOf(session).every(isClear) && overridesIn(session, kind, lead).length === 0
  })
}

function pinsOf({ lead, delegates }: Session): Pinned[] {
  return [lead, ...delegates]
}

function keyOf({ id, version }: Pinned): string {
  return `${id}@${version}`
}
