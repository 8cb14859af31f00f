import * as z from 'zod'
import { type Fields, isFields, own } from '../../core/data.ts'
import type { Live } from '../../core/kind.ts'

export type Metadata = Record<string, string>

export const MARKER_KEY = 'driftwarden'
export const MAX_PAIRS = 16

export const metadata = z
  .record(z.string().min(1).max(64), z.string().max(512))
  .refine((pairs) => !Object.hasOwn(pairs, MARKER_KEY), {
    path: [MARKER_KEY],
    error: `Driftwarden keeps its marker under the key "${MARKER_KEY}": choose another key`,
  })
  .refine((pairs) => Object.keys(pairs).length < MAX_PAIRS, {
    error: `give at most ${MAX_PAIRS - 1} pairs: the API allows ${MAX_PAIRS}, and one is Driftwarden's marker`,
    params: { onlyIfWritten: true },
  })
  .optional()
  .describe(`Up to ${MAX_PAIRS - 1} pairs of text, for your own use; ${MAX_PAIRS} in observe mode.`)

/** A create's parameters with the marker among their metadata. */
export function marked<Params extends { metadata?: Metadata }>(params: Params, marker: string): Params {
  return { ...params, metadata: { ...params.metadata, [MARKER_KEY]: marker } }
}

/** Updates merge, so a key that should go is sent as null. Where there is no room, it is the marker that goes. */
export function metadataPatch(live: Live, wanted: Metadata | undefined, marker: string): Record<string, string | null> {
  const found: Fields = isFields(live.spec.metadata) ? live.spec.metadata : {}
  const fits = Object.keys(wanted ?? found).length < MAX_PAIRS
  return Object.fromEntries([
    ...Object.keys(found).flatMap((key) => (wanted && !Object.hasOwn(wanted, key) ? [[key, null]] : [])),
    ...Object.entries(wanted ?? {}).filter(([key, value]) => own(found, key) !== value),
    ...(fits ? [[MARKER_KEY, marker]] : live.marker === undefined ? [] : [[MARKER_KEY, null]]),
  ])
}
