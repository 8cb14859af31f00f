import { isFields } from '../../core/data.ts'

/** An id as the API makes them, which can alter no request path. */
export function isId(value: unknown): value is string {
  return typeof value === 'string' && /^[\w-]{1,128}$/.test(value)
}

/** An id, or the name in a `{ ref }` that has not been replaced yet. */
export function keyOfId(id: unknown): string {
  return String(isFields(id) ? id.ref : id)
}
