import * as z from 'zod'
import { digest, type Fields, groupBy } from '../core/data.ts'
import { type AlertGroups, defineDestination } from '../core/destination.ts'
import { MINUTE } from '../core/duration.ts'
import { type DriftEvent, isFindingEvent, ROTATION_DROPPED } from '../core/event.ts'
import { endpoint, refusePage } from '../core/http.ts'
import { credentialRef } from '../core/placeholder.ts'
import { jsonFields } from '../core/redactor.ts'
import { REDACTED } from '../core/secret.ts'
import { clip, plural } from '../core/text.ts'
import { changeLines } from './change-lines.ts'
import { alertKeyOf, isFiring, stillFiring } from './firing.ts'
import { createPoster } from './poster.ts'
import { advice, headline, inert, label } from './wording.ts'

const ENQUEUE_URL = 'https://events.pagerduty.com/v2/enqueue'
const CALLS_PER_MINUTE = 120
const SEVERITY = { info: 'info', low: 'warning', high: 'error', critical: 'critical' }
/** More alike events than this at once make one page. */
const MAX_SEPARATE = 5
const MAX_LISTED = 100

export const pagerduty = defineDestination({
  name: 'pagerduty',
  summary: 'A PagerDuty alert for each finding, resolved when the finding is.',
  settings: z.strictObject({
    routing_key: credentialRef.describe('The key of an Events API v2 integration.'),
    endpoint: endpoint().optional().describe('For the EU region: https://events.eu.pagerduty.com/v2/enqueue.'),
  }),
  forPeople: true,
  closes: isClosing,
  async open(settings, context) {
    const routing_key = (await context.credential(settings.routing_key)).reveal().trim()
    const url = new URL(settings.endpoint ?? ENQUEUE_URL)
    if (url.pathname === '/') url.pathname = new URL(ENQUEUE_URL).pathname
    const reason = (body: string): string | undefined => complaints(body)?.replaceAll(routing_key, REDACTED)
    const post = createPoster({ name: 'PagerDuty', url: url.href, spacing: MINUTE / CALLS_PER_MINUTE, reason }, context)
    const enqueue = async (dedup_key: string, action: Fields): Promise<void> =>
      refusePage(await post(JSON.stringify({ routing_key, dedup_key, ...action })), 'PagerDuty')
    return {
      batches,
      async send(batch, groups = new Map()) {
        const lead = batch.at(-1)
        if (!lead) return
        const key = dedupKey(lead)
        if (isPaging(lead)) {
          const links = lead.link ? [{ href: lead.link, text: 'Open in Driftwarden' }] : undefined
          await enqueue(key, { event_action: 'trigger', client: 'Driftwarden', links, payload: payload(lead, batch) })
          if (batch.length > 1 || groups.has(key))
            groups.set(key, new Set([...(groups.get(key) ?? []), ...batch.map(dedupKey)]))
        } else if (isClosing(lead)) {
          for (const ended of endedWith(key, groups)) await enqueue(ended, { event_action: 'resolve' })
          leave(groups, key)
        }
      },
    }
  },
})

/** The alerts that stand for nothing more once this has ended. PagerDuty drops the resolve of one that never opened. */
function endedWith(key: string, groups: AlertGroups): string[] {
  const emptied = [...groups].flatMap(([lead, members]) => (members.size === 1 && members.has(key) ? lead : []))
  return groups.has(key) ? emptied : [key, ...emptied]
}

function leave(groups: AlertGroups, key: string): void {
  for (const [lead, members] of groups) if (members.delete(key) && members.size === 0) groups.delete(lead)
}

/** A failed reconcile does not page. Its finding is still open, and unlike the failure is sure to end in an event. */
function isPaging(event: DriftEvent): boolean {
  return isFiring(event) && event.type !== 'driftwarden.reconcile.failed'
}

function isClosing({ type, data }: DriftEvent): boolean {
  if (type === 'driftwarden.audit') return data.action === ROTATION_DROPPED
  return type === 'driftwarden.finding.resolved' || type === 'driftwarden.rotation.completed'
}

function dedupKey(event: DriftEvent): string {
  return `driftwarden/${isFindingEvent(event) ? event.data.id : `rotation/${digest(alertKeyOf(event))}`}`
}

/**
 * A batch is one alert. One for many events takes the key of its last event. So if a crash loses the record of the group,
 * that event's own ending still resolves it.
 */
function batches(events: readonly DriftEvent[]): DriftEvent[][] {
  const firing = stillFiring(events)
  const firingLast = (a: DriftEvent, b: DriftEvent): number => Number(firing.has(a)) - Number(firing.has(b))
  const separately = (some: DriftEvent[]): DriftEvent[][] => some.map((event) => [event])
  return pagesFirst(events)
    .flatMap(rounds)
    .flatMap((round) => {
      const alike = groupBy(round.filter(isPaging), (event) => `${event.source} ${label(event)}`)
      const pages = [...alike.values()].flatMap((group) =>
        group.length > MAX_SEPARATE ? [group.toSorted(firingLast)] : separately(group),
      )
      const unsent = round.filter((event) => !isPaging(event) && !isClosing(event))
      return [...pages, ...separately(round.filter(isClosing)), ...(unsent.length ? [unsent] : [])]
    })
}

/**
 * The pages, with the earlier events about their addresses, and then the rest. A thousand resolves take over eight
 * minutes, and no page should wait for one that is about something else.
 */
function pagesFirst(events: readonly DriftEvent[]): DriftEvent[][] {
  const lastPage = new Map(events.flatMap((event, index) => (isPaging(event) ? [[event.subject, index]] : [])))
  const isUrgent = ({ subject }: DriftEvent, index: number): boolean => index <= (lastPage.get(subject) ?? -1)
  return [events.filter(isUrgent), events.filter((event, index) => !isUrgent(event, index))]
}

/** Each address's first event, then each one's second, and so on. Within a round, order means nothing. */
function rounds(events: readonly DriftEvent[]): DriftEvent[][] {
  const seen = new Map<string, number>()
  const byRound = groupBy(events, ({ subject }) => {
    const round = seen.get(subject) ?? 0
    seen.set(subject, round + 1)
    return round
  })
  return [...byRound.values()]
}

function payload(lead: DriftEvent, batch: readonly DriftEvent[]): Fields {
  const others = batch.slice(0, -1)
  const storm = others.length > 0 && {
    storm: `This alert stands for ${plural(batch.length, 'event')}, and resolves when all of them have. Run \`driftwarden status\` for all that are open.`,
    others: others.slice(0, MAX_LISTED).map((event) => headline(event)),
  }
  return {
    summary: `${headline(lead)}${storm ? ` and ${others.length.toLocaleString('en')} more` : ''}`,
    source: inert(lead.source),
    severity: SEVERITY[lead.data.severity],
    timestamp: lead.time,
    component: clip(inert(lead.data.address), 255),
    group: lead.data.bundle ?? undefined,
    class: isFindingEvent(lead) ? lead.data.type : 'rotation',
    custom_details: { message: advice(lead), changes: changeLines(lead), ...storm },
  }
}

function complaints(body: string): string | undefined {
  const errors = jsonFields(body)?.errors
  return Array.isArray(errors) ? errors.join('; ') : undefined
}
