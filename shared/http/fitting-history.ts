import type { Engine } from '../engine/engine.ts'
import { type HistoryPage, type HistoryQuery, history } from '../usecases/queries/history.ts'
import { thatFit } from './api/paging.ts'

/** A page of the history that ends early where large diffs would make it too much for one reply. */
export async function fittingHistory(engine: Engine, query: HistoryQuery, maxBytes?: number): Promise<HistoryPage> {
  const asked = await history(engine, query)
  const limit = thatFit(asked.events, maxBytes).length
  return limit < asked.events.length ? history(engine, { ...query, limit }) : asked
}
