import { type Fields, groupBy } from '../core/data.ts'
import type { DriftEvent } from '../core/event.ts'
import { SEVERITIES } from '../core/finding.ts'
import { plural } from '../core/text.ts'
import { changeLines } from './change-lines.ts'
import { isFiring, stillFiring } from './firing.ts'
import { advice, headline, inert, label } from './wording.ts'

const MAX_DETAILED = 10
const MAX_TALLIES = 20
/** Slack refuses a message whose blocks hold much over 13,000 characters. */
const MAX_DETAIL_TEXT = 9000

/** One event in full, or a digest of many. All but our own link is plain text, where Slack reads no markup or mention. */
export function slackMessage(events: readonly DriftEvent[]): Fields {
  const [only] = events
  const title = only && events.length === 1 ? headline(only, harmless) : plural(events.length, 'event')
  const sections = only && events.length === 1 ? [{ text: detail(only), link: only.link }] : digest(events)
  return {
    text: `Driftwarden: ${title}`,
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: sections.flatMap(blocksOf),
  }
}

interface Section {
  text: string
  link?: string
}

function blocksOf({ text, link }: Section): Fields[] {
  const section = { type: 'section', text: { type: 'plain_text', text, emoji: false } }
  if (!link) return [section]
  return [
    section,
    { type: 'context', elements: [{ type: 'mrkdwn', text: `<${link}|Open in Driftwarden>`, verbatim: true }] },
  ]
}

function detail(event: DriftEvent): string {
  const title = headline(event, harmless)
  // Its message would tell the reader to fix what is already fixed.
  if (event.type === 'driftwarden.finding.resolved') return title
  return [title, ...changeLines(event, harmless), advice(event, harmless)].join('\n')
}

function digest(events: readonly DriftEvent[]): Section[] {
  const firing = stillFiring(events)
  const urgency = (event: DriftEvent): number =>
    (firing.has(event) ? 20 : isFiring(event) ? 10 : 0) + SEVERITIES.indexOf(event.data.severity)
  const ranked = events.toSorted((a, b) => urgency(b) - urgency(a))

  const tallies = [...groupBy(ranked, label)].map(([name, group]) => `${group.length.toLocaleString('en')} × ${name}`)
  const unlisted = tallies.splice(MAX_TALLIES).length
  if (unlisted > 0) tallies.push(`and ${plural(unlisted, 'other sort')}`)

  let room = MAX_DETAIL_TEXT
  const details: Section[] = []
  for (const event of ranked.slice(0, MAX_DETAILED).filter(isFiring)) {
    const text = firing.has(event) ? detail(event) : `${headline(event, harmless)} (since resolved or updated)`
    room -= text.length + (event.link?.length ?? 0)
    if (room >= 0) details.push({ text, link: event.link })
  }
  return [
    { text: [`${plural(events.length, 'event')} at once`, ...tallies].join('\n') },
    ...details,
    { text: 'Run `driftwarden status` for all that is open, and `driftwarden history` for all that happened.' },
  ]
}

function harmless(text: string): string {
  return inert(text).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
}
