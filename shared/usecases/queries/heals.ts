import { timestampAfter } from '../../core/clock.ts'
import { type DriftEvent, type FindingEvent, isFindingEvent, type OutcomeEvent } from '../../core/event.ts'
import type { Engine } from '../../engine/engine.ts'
import { INCIDENT_ACTIONS } from '../../engine/incidents/quarantine-record.ts'
import { isMending, MENDED, mayHoldAny } from '../../ledger/history-index.ts'
import { history, searchHistory } from './history.ts'

/** A write and the end of its finding are seldom further apart in an address's history. */
const EVENTS_SEARCHED = 20

export interface Heal {
  /** The end of the finding, with the changes that it had. */
  ended: FindingEvent
  /** The write that did it. Absent where someone else put it back, or the declaration took the change in. */
  write?: OutcomeEvent
}

/** The drift that ended in the last `withinMs`, the latest first. */
export async function latestHeals(engine: Engine, limit: number, withinMs: number): Promise<Heal[]> {
  const since = timestampAfter(engine.clock.now(), -withinMs)
  const mayHold = mayHoldAny([MENDED])
  const { events } = await searchHistory(
    engine,
    {
      matches: (event) => event.time >= since && isMending(event),
      mayBeIn: ({ until, resolved, index }) => until >= since && resolved > 0 && mayHold(index),
    },
    { limit },
  )
  return Promise.all(
    events.filter(isFindingEvent).map(async (ended) => ({ ended, write: await writeFor(engine, ended) })),
  )
}

async function writeFor(engine: Engine, { subject, time, data }: FindingEvent): Promise<OutcomeEvent | undefined> {
  // What owns a secret is made anew by that secret's rotation.
  const owned = [...(await engine.declared.load()).secrets.values()].find(({ owner }) => owner === subject)
  const { events } = await history(engine, { address: owned?.address ?? subject, limit: EVENTS_SEARCHED })
  return events.filter(isWrite).find((write) => write.time >= data.first_seen && write.time <= time)
}

/** An `info` event says that there was nothing to do, and stopping an agent's sessions mends nothing. */
export function isWrite(event: DriftEvent): event is OutcomeEvent {
  if (isFindingEvent(event) || INCIDENT_ACTIONS.some((action) => action === event.data.action)) return false
  return /\.(applied|completed)$/.test(event.type) && event.data.severity !== 'info'
}
