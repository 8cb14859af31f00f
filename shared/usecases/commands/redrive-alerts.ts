import { groupBy } from '../../core/data.ts'
import { EVERY_SCOPE } from '../../core/runtime.ts'
import { plural } from '../../core/text.ts'
import { NOTIFY_LEASE } from '../../engine/alert-outbox.ts'
import { audit } from '../../engine/audit.ts'
import { assertNotMigrated, type Engine } from '../../engine/engine.ts'
import { withLease } from '../../ledger/lease.ts'
import type { OutboxEntry } from '../../ledger/page.ts'

export interface RedrivenAlerts {
  alert: string
  events: number
}

/** Queues again the events that destinations refused for good or, with `discard`, gives them up. The history keeps them. */
export async function redriveAlerts(engine: Engine, { discard = false } = {}): Promise<RedrivenAlerts[]> {
  await assertNotMigrated(engine)
  const names = [...(await engine.ledger.readAll())]
    .filter(([, { outbox }]) => outbox.some(({ refused }) => refused))
    .map(([name]) => name)
  if (names.length === 0) return []

  const refusers = await withLease(engine, NOTIFY_LEASE, async (lease) => {
    const found: string[][] = []
    for (const name of names) {
      found.push((await engine.ledger.read(name)).outbox.flatMap(({ refused = {} }) => Object.keys(refused)))
      await lease.keep()
      await engine.ledger.update(name, (draft) => {
        draft.outbox = draft.outbox.map((entry) => released(entry, discard))
      })
    }
    return found.flat()
  })
  const redriven = [...groupBy(refusers, String)].map(([alert, { length }]) => ({ alert, events: length }))
  // Its record also queues the job that sends them.
  for (const { alert, events } of redriven) {
    const message = `${discard ? 'Gave up' : 'Queued again'} ${plural(events, 'event')} that ${alert} had refused.`
    await audit(engine, 'redrive', EVERY_SCOPE, message)
  }
  return redriven
}

function released({ refused, ...entry }: OutboxEntry, discard: boolean): OutboxEntry {
  if (!refused) return entry
  return discard ? { ...entry, delivered: [...entry.delivered, ...Object.keys(refused)] } : { ...entry, redriven: true }
}
