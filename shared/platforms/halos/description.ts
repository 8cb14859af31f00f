export const MAX_TEXT_BYTES = 256

const MARKER = / ?\[dw:([^\s\]]{1,64})\]$/
const ELLIPSIS = '…'
/** A description that was cut to fit a marker keeps at least this many bytes. */
const SHORTEST_CUT = 180

/** A token has no metadata, so the intent's id ends its description, which is cut short if both do not fit. */
export function withMarker(description: string, marker: string): string {
  const suffix = ` [dw:${marker}]`
  if (Buffer.byteLength(description + suffix) <= MAX_TEXT_BYTES) return (description + suffix).trimStart()
  const room = new Uint8Array(MAX_TEXT_BYTES - Buffer.byteLength(ELLIPSIS + suffix))
  const { read } = new TextEncoder().encodeInto(description, room)
  return description.slice(0, read) + ELLIPSIS + suffix
}

export function splitMarker(text: string): { description: string; marker?: string } {
  return { description: text.replace(MARKER, ''), marker: MARKER.exec(text)?.[1] }
}

export function sameDescription(declared: unknown, live: unknown): boolean {
  if (typeof declared !== 'string' || typeof live !== 'string') return declared === live
  const wasCut = live.endsWith(ELLIPSIS) && Buffer.byteLength(live) >= SHORTEST_CUT
  return declared === live || (wasCut && declared.startsWith(live.slice(0, -1)))
}
