import { type DriftEvent, endingOf, isFindingEvent } from '../core/event.ts'
import { clip, printable } from '../core/text.ts'

// With its changes, these stay under the 3,000 characters of a Slack section.
const MAX_HEADLINE = 300
const MAX_MESSAGE = 1100

const OUTCOMES = {
  'driftwarden.reconcile.applied': 'reconciled',
  'driftwarden.reconcile.failed': 'reconcile failed',
  'driftwarden.rotation.completed': 'rotated',
  'driftwarden.rotation.failed': 'rotation failed',
  'driftwarden.drift.accepted': 'accepted',
  'driftwarden.audit': 'noted',
}

/** Makes text harmless for one destination. Limits apply to its result, since escaping makes text longer. */
export type Escape = (text: string) => string

/** One line with no control characters, and no URL that a client would turn into a link. */
export function inert(text: string): string {
  return printable(text)
    .replaceAll('://', '[:]//')
    .replace(/\b(www)\./gi, '$1[.]')
    .replace(/\b(mailto):/gi, '$1[:]')
}

/** What happened, without saying to what: `[high] changed`. */
export function label(event: DriftEvent): string {
  if (!isFindingEvent(event)) return `[${event.data.severity}] ${OUTCOMES[event.type]}`
  const { severity, type } = event.data
  if (event.type === 'driftwarden.finding.resolved') return `[${endingOf(event)}] ${type}`
  return `[${severity}] ${type}${event.type === 'driftwarden.finding.changed' ? ' (updated)' : ''}`
}

export function headline(event: DriftEvent, harmless: Escape = inert): string {
  return clip(harmless(`${label(event)}: ${event.data.address}`), MAX_HEADLINE)
}

/** Why it matters and what to run. A long one loses its middle, since the command comes last. */
export function advice(event: DriftEvent, harmless: Escape = inert): string {
  const text = harmless(event.data.message)
  if (text.length <= MAX_MESSAGE) return text
  return clip(text, MAX_MESSAGE / 2) + tail(text, text.length - MAX_MESSAGE / 2)
}

function tail(text: string, start: number): string {
  return text.slice(start).replace(/^[\udc00-\udfff]/, '')
}
