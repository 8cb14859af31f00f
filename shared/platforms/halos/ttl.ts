import * as z from 'zod'
import { DAY, HOUR, MINUTE, SECOND } from '../../core/duration.ts'

const UNITS: Record<string, number> = { h: HOUR, m: MINUTE, s: SECOND, ms: 1, us: 1e-3, µs: 1e-3, ns: 1e-6 }
const PART = /(\d{1,18}(?:\.\d{1,9})?)(h|ms|m|s|us|µs|ns)/g
const HINT = 'write hours, minutes and seconds, such as 720h or 1h30m: Halos has no unit for days'

/** A Go duration. A server allows 90 days unless it is set otherwise, and none can allow more than a year. */
export const ttl = z
  .string({ error: HINT })
  .regex(new RegExp(`^(?:${PART.source}){1,6}$`), { error: HINT, abort: true })
  .refine((text) => parseTtl(text) >= HOUR && parseTtl(text) <= 365 * DAY, 'Halos takes a ttl from 1h to 8760h')

export function parseTtl(text: string): number {
  return [...text.matchAll(PART)].reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit] ?? 0), 0)
}

/** One spelling for each length, to the second. */
export function formatTtl(milliseconds: number): string {
  const seconds = Math.round(milliseconds / SECOND)
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 }
  return Object.entries(parts)
    .map(([unit, count]) => (count ? `${count}${unit}` : ''))
    .join('')
}
