import { hash } from 'node:crypto'
import { parseAddress } from '../core/address.ts'
import { type DriftEvent, isFindingEvent } from '../core/event.ts'

// A Bloom filter of what a volume's events are about. It is part of the volume's key, so that a search of the history
// reads only the volumes that may matter, however many others have come since.

const BITS = 192
const BITS_PER_TERM = 3

/** The term of a volume in which drift ended. No address has a space. */
export const MENDED = 'drift mended'

/** Whether live drift was put right. The first creation of what was declared is not that. */
export function isMending(event: DriftEvent): boolean {
  if (!isFindingEvent(event) || event.type !== 'driftwarden.finding.resolved' || event.data.resolution) return false
  return event.data.type === 'changed' || (event.data.type === 'missing' && event.data.severity !== 'low')
}

/** An event is found by its address, by each start of that, and by its name. */
export function termsOf(event: DriftEvent): string[] {
  const { scope, kind, name } = parseAddress(event.subject)
  return [event.subject, scope, `${scope}/${kind}`, nameTerm(name), ...(isMending(event) ? [MENDED] : [])]
}

export function nameTerm(name: string): string {
  return `named ${name.normalize().toLowerCase()}`
}

/** In hexadecimal. */
export function indexOf(events: readonly DriftEvent[]): string {
  return [...new Set(events.flatMap(termsOf))].reduce((bits, term) => bits | bitsOf(term), 0n).toString(16)
}

/** A test of an index, which never misses a term. A volume of the first release has none, and may hold anything. */
export function mayHoldAny(terms: readonly string[]): (index: string | undefined) => boolean {
  const wanted = terms.map(bitsOf)
  return (index) => {
    const held = index === undefined ? -1n : BigInt(`0x${index}`)
    return wanted.some((bits) => (held & bits) === bits)
  }
}

function bitsOf(term: string): bigint {
  const bytes = hash('sha256', term, 'buffer')
  const places = Array.from({ length: BITS_PER_TERM }, (_, at) => bytes.readUInt16BE(2 * at) % BITS)
  return places.reduce((bits, place) => bits | (1n << BigInt(place)), 0n)
}
