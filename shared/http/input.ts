import type { Context, MiddlewareHandler } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import type * as z from 'zod'
import { jsonFields } from '../core/redactor.ts'
import { someOf } from '../core/text.ts'
import { refusal } from './problem.ts'

const MAX_BODY_BYTES = 1024 * 1024

export function limitBody(): MiddlewareHandler {
  return bodyLimit({
    maxSize: MAX_BODY_BYTES,
    onError: () => {
      throw refusal(413, 'the body is over 1 MiB: send a smaller one')
    },
  })
}

/** No body at all counts as an object with nothing in it. */
export function jsonBody(bytes: ArrayBuffer): unknown {
  const fields = jsonFields(new TextDecoder().decode(bytes).trim() || '{}')
  if (!fields) throw refusal(400, 'the body is not a JSON object: check its quotes and commas')
  return fields
}

export async function formBody(c: Context): Promise<Record<string, string>> {
  return Object.fromEntries(new URLSearchParams(await c.req.text()))
}

export function parseInput<T>(schema: z.ZodType<T>, input: unknown): T {
  const parsed = schema.safeParse(input)
  if (parsed.success) return parsed.data
  const faults = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  )
  throw refusal(400, someOf(faults))
}
