import { type DriftEvent, isFindingEvent } from '../core/event.ts'
import { clip, printable } from '../core/text.ts'

/** CloudEvents promises delivery only up to this size, and an event that is refused holds up those behind it. */
const MAX_EVENT_BYTES = 64 * 1024
const MAX_TEXT = 2000

/** An event as programs get it. One that is too large has its long values cut, then its last changes, and says so. */
export function eventJson(event: DriftEvent): string {
  let json = serialise(event)
  let kept = isFindingEvent(event) ? event.data.changes.length : 0
  while (Buffer.byteLength(json) > MAX_EVENT_BYTES) {
    json = serialise(abridge(event, kept))
    if (kept === 0) break
    kept = Math.floor(kept / 2)
  }
  return json
}

function abridge(event: DriftEvent, kept: number): unknown {
  const changes = isFindingEvent(event)
    ? event.data.changes
        .slice(0, kept)
        .map(({ path, declared, live }) => ({ path: shorten(path), declared: shorten(declared), live: shorten(live) }))
    : undefined
  return { ...event, truncated: true, data: { ...event.data, message: shorten(event.data.message), changes } }
}

function shorten(value: unknown): unknown {
  const text = typeof value === 'string' ? value : JSON.stringify(value ?? null)
  return text.length > MAX_TEXT ? clip(text, MAX_TEXT) : value
}

/** `printable` writes JSON's own escapes, so the data is the same, and safe in an email or a log. */
function serialise(value: unknown): string {
  return printable(JSON.stringify(value))
}
