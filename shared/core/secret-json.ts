import { own } from './data.ts'
import { UserError } from './errors.ts'
import type { SecretRef } from './placeholder.ts'
import { jsonFields } from './redactor.ts'
import { Secret } from './secret.ts'

/** The part of a value that a `{ secret, key }` means: all of it, unless there is a key. */
export function pickKey(value: Secret, { secret, key }: SecretRef): Secret {
  if (key === undefined) return value
  const fields = jsonFields(value.reveal())
  const picked = fields && own(fields, key)
  if ((typeof picked === 'string' && picked) || typeof picked === 'number')
    return new Secret(String(picked), value.expiresAt)
  const fault = fields ? `has no text under the key ${key}` : `is not a JSON object, so it has no key ${key}`
  throw new UserError(`The secret ${secret} ${fault}. Correct the key, or run \`driftwarden secret set ${secret}\`.`)
}

/** A JSON value may say when it ends, as `expires_at`: a timestamp, or seconds since 1970. */
export function expiryIn(value: Secret): Date | undefined {
  const stated = jsonFields(value.reveal())?.expires_at
  const time = typeof stated === 'number' ? stated * 1000 : typeof stated === 'string' ? Date.parse(stated) : Number.NaN
  return Number.isNaN(time) ? undefined : new Date(time)
}
