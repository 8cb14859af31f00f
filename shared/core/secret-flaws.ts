import * as z from 'zod'
import { maskTokens } from './mask.ts'
import { jsonFields } from './redactor.ts'
import type { Secret } from './secret.ts'
import { EXPIRY_FORMS, expiryIn } from './secret-json.ts'
import { clip, printable } from './text.ts'

/** Something in a secret's value that is probably a slip. It holds no part of the value but the name of a JSON key. */
export const flawSchema = z.object({ type: z.enum(['white_space', 'unclear_expiry']), key: z.string().optional() })
export type Flaw = z.infer<typeof flawSchema>

export function flawsIn(value: Secret): Flaw[] {
  const fields = jsonFields(value.reveal())
  if (!fields) return isPadded(value.reveal()) ? [{ type: 'white_space' }] : []
  const flaws = Object.entries(fields).flatMap(([key, field]): Flaw[] =>
    typeof field === 'string' && isPadded(field) ? [{ type: 'white_space', key: maskTokens(key) }] : [],
  )
  return expiryIn(value) === 'unclear' ? [...flaws, { type: 'unclear_expiry' }] : flaws
}

/**
 * The flaws that matter to those who use a value, given the `key` that each picks. With no users, any may come to.
 * A JSON value that is only taken whole is in its reader's own format.
 */
export function flawsFor(flaws: readonly Flaw[], users: readonly { key?: string }[]): Flaw[] {
  return flaws.filter(
    ({ type, key }) =>
      users.length === 0 ||
      users.some((user) =>
        type === 'unclear_expiry' ? user.key !== undefined : key === undefined || key === user.key,
      ),
  )
}

export function describeFlaw({ type, key }: Flaw): string {
  if (type === 'unclear_expiry') return `Its expires_at does not name one instant: give ${EXPIRY_FORMS}.`
  const subject = key === undefined ? 'Its value' : `The text under its key ${printable(clip(key, 100))}`
  return `${subject} starts or ends in white space, such as a space or a newline. It is sent as it is, and may be refused.`
}

/** Text of several lines does not count, since a PEM key usually ends in a newline. */
function isPadded(text: string): boolean {
  const trimmed = text.trim()
  return trimmed !== text && !trimmed.includes('\n')
}
