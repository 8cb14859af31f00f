import * as z from 'zod'

export const SECOND = 1000
export const MINUTE = 60 * SECOND
export const HOUR = 60 * MINUTE
export const DAY = 24 * HOUR

const UNITS = { d: DAY, h: HOUR, m: MINUTE, s: SECOND }
const HINT = 'write a duration with its unit, such as 30d, 1h30m or 45s'

export const duration = z.string({ error: HINT }).regex(/^(\d{1,6}[dhms]){1,4}$/, { error: HINT, abort: true })

export function toMilliseconds(text: string): number {
  return Object.entries(UNITS)
    .flatMap(([unit, size]) =>
      [...text.matchAll(new RegExp(`(\\d+)${unit}`, 'g'))].map(([, count]) => Number(count) * size),
    )
    .reduce((sum, part) => sum + part, 0)
}

/** The largest whole unit, for people: `3d`, `5h`. */
export function roughly(milliseconds: number): string {
  const length = Math.abs(milliseconds)
  const [unit, size] = Object.entries(UNITS).find(([, size]) => length >= size) ?? ['s', SECOND]
  return `${Math.round(length / size)}${unit}`
}
