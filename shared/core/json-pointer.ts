import * as z from 'zod'
import { isFields, own } from './data.ts'

/** RFC 6901, as in `/data/0/id`. The empty one names the whole document. */
export const jsonPointer = z.string().regex(/^(\/([^~/]|~[01])*)*$/, 'write a JSON pointer, such as /data/id')

/** What a pointer names in a JSON document, or undefined. */
export function valueAt(document: unknown, pointer: string): unknown {
  const steps = pointer.split('/').slice(1)
  return steps.reduce((value, step) => childOf(value, step.replaceAll('~1', '/').replaceAll('~0', '~')), document)
}

function childOf(value: unknown, key: string): unknown {
  if (Array.isArray(value)) return /^(0|[1-9]\d*)$/.test(key) ? value[Number(key)] : undefined
  return isFields(value) ? own(value, key) : undefined
}
