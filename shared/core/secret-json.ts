import * as z from 'zod'
import { own } from './data.ts'
import { UserError } from './errors.ts'
import type { SecretRef } from './placeholder.ts'
import { fieldsAsWritten, jsonFields } from './redactor.ts'
import { Secret } from './secret.ts'

export const EXPIRY_FORMS =
  'a time with its zone, such as 2030-01-31T12:00:00Z, or the seconds or milliseconds since 1970'

const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(?:Z|UTC|GMT|([+-]\d\d):?(\d\d)?(?: UTC)?)$/i
const isoTime = z.iso.datetime({ offset: true })

/** The part of a value that a `{ secret, key }` means: all of it, unless there is a key. */
export function pickKey(value: Secret, { secret, key }: SecretRef): Secret {
  if (key === undefined) return value
  const fields = fieldsAsWritten(value.reveal())
  const picked = fields && own(fields, key)
  if (typeof picked === 'string' && picked) return new Secret(picked, value.expiresAt)
  const fault = fields ? `has no text under the key ${key}` : `is not a JSON object, so it has no key ${key}`
  throw new UserError(`The secret ${secret} ${fault}. Correct the key, or run \`driftwarden secret set ${secret}\`.`)
}

/** When a JSON value says that it ends, as `expires_at`. It is `unclear` unless that can mean only one instant. */
export function expiryIn(value: Secret): Date | 'unclear' | undefined {
  return statedExpiry(jsonFields(value.reveal())?.expires_at ?? '')
}

/** An end as a service writes it: a time with its zone, or a count since 1970. */
export function statedExpiry(stated: unknown = ''): Date | 'unclear' | undefined {
  if (typeof stated !== 'string' && typeof stated !== 'number') return 'unclear'
  const text = String(stated).trim()
  // Services write these for a token that never ends.
  if (text === '' || text === '0') return undefined
  return (/^\d+(\.\d+)?$/.test(text) ? sinceEpoch(Number(text)) : timeIn(text)) ?? 'unclear'
}

/**
 * Ten digits are seconds and thirteen are milliseconds, from 2001 to 2286. The year 9999 is a usual "never".
 * Any other number may be a duration, a date or microseconds.
 */
function sinceEpoch(count: number): Date | undefined {
  return [count * 1000, count]
    .map((milliseconds) => new Date(milliseconds))
    .find((time) => (time.getTime() >= 1e12 && time.getTime() < 1e13) || time.getUTCFullYear() === 9999)
}

/** `Date` alone would read a time with no zone as local, and 30 February as a day in March. */
function timeIn(text: string): Date | undefined {
  const [, day, minute, seconds = ':00', offsetHours = '+00', offsetMinutes = '00'] = ISO_TIME.exec(text) ?? []
  const iso = `${day}T${minute}${seconds}${offsetHours}:${offsetMinutes}`
  if (isoTime.safeParse(iso).success) return new Date(iso)
  const asInHttp = new Date(text)
  return text.endsWith(' GMT') && asInHttp.toUTCString() === text ? asInHttp : undefined
}
