import { digest } from '../../core/data.ts'
import type { Sent } from '../../ledger/binding.ts'

// A marker is `NONCE TAG:GENERATION:FINGERPRINT:VERSION …`. It travels in the same request as the secrets that it
// describes, so a later read shows what a resource holds even if that request's reply was lost.
// For a kind that keeps versions, `@N` follows the nonce: the version that our write makes. Another writer's version
// inherits the marker, and so names an earlier one.

const MAX_LENGTH = 512

export function formatMarker(nonce: string, sent: Readonly<Record<string, Sent>>, makes?: number): string {
  const head = makes === undefined ? nonce : `${nonce} @${makes}`
  return Object.entries(sent)
    .map(([path, entry]) =>
      [tagOf(path, entry), entry.generation, entry.fingerprint ?? '', entry.version ?? ''].join(':'),
    )
    .reduce((marker, stamp) => (marker.length + stamp.length < MAX_LENGTH ? `${marker} ${stamp}` : marker), head)
}

export function nonceOf(marker: string | undefined): string | undefined {
  return marker?.split(' ')[0]
}

export function namesVersion(marker: string | undefined, version: number): boolean {
  return marker?.split(' ')[1] === `@${version}`
}

/** What a marker says that a field holds of one secret. */
export function stampOf(marker: string, path: string, source: Pick<Sent, 'lineage' | 'key'>): Sent | undefined {
  const stamp = new RegExp(` ${tagOf(path, source)}:(\\d{1,15}):([0-9a-f]*):?([0-9a-f]*)`)
  const [, generation, fingerprint, version] = marker.match(stamp) ?? []
  if (!generation) return undefined
  return {
    ...source,
    generation: Number(generation),
    fingerprint: fingerprint || undefined,
    version: version || undefined,
  }
}

function tagOf(path: string, { lineage, key }: Pick<Sent, 'lineage' | 'key'>): string {
  return digest([path, lineage, key]).slice(0, 8)
}
