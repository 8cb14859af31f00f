import { randomUUID } from 'node:crypto'
import { millisecondsSince } from '../../core/clock.ts'
import type { Alert } from '../../core/desired-state.ts'
import { MINUTE } from '../../core/duration.ts'
import { UserError } from '../../core/errors.ts'
import type { DriftEvent } from '../../core/event.ts'
import { plural } from '../../core/text.ts'
import type { Engine } from '../../engine/engine.ts'
import { openDestination } from '../../engine/open-destination.ts'
import { pendingAlertsIn } from '../../engine/route-alerts.ts'

/** Three runs of the default schedule. */
const LONGEST_WAIT = 15 * MINUTE

/** Resolves to what it found, or throws why alerts are not arriving. It sends nothing unless told to. */
export async function checkAlert(engine: Engine, alert: Alert, send: boolean): Promise<string> {
  const { name, type } = alert
  const destination = await openDestination(engine, alert)
  if (send) for (const event of testEvents(engine)) await destination.send([event])

  const pending = pendingAlertsIn(engine, (await engine.ledger.pages()).sound, [alert])
  const refusals = pending.flatMap(({ refused }) => refused.get(name) ?? [])
  if (refusals.length > 0) {
    throw new UserError(
      `it refused ${plural(refusals.length, 'event')}, now set aside (${refusals.at(-1)}): fix that and run \`driftwarden redrive\`, or add --discard`,
    )
  }
  if (send) return `${type} took a test finding and its resolution`
  const waiting = pending.filter(({ owed, held }) => owed.has(name) && !held)
  const since = waiting[0]?.event.time
  if (since && millisecondsSince(since, engine.clock.now()) > LONGEST_WAIT) {
    throw new UserError(
      `it has yet to take ${plural(waiting.length, 'event')}, the oldest from ${since}: to see why, run \`driftwarden doctor --test-alert ${name}\``,
    )
  }
  return `${type} is set up; nothing was sent`
}

/** The resolution keeps a pager from holding the test open. */
function testEvents({ clock, actor, trace }: Engine): DriftEvent[] {
  const [time, address] = [clock.now().toISOString(), 'driftwarden/test/alert']
  const message = `${actor} sent this test with \`driftwarden doctor\`. Nothing is wrong.`
  const finding = { id: randomUUID(), address, bundle: null, message, first_seen: time, changes: [] }
  return (['driftwarden.finding.opened', 'driftwarden.finding.resolved'] as const).map((type) => ({
    specversion: '1.0',
    id: randomUUID(),
    type,
    source: '/driftwarden/service',
    subject: address,
    time,
    datacontenttype: 'application/json',
    correlationid: trace,
    data: { ...finding, type: 'unhealthy', severity: 'low' },
  }))
}
