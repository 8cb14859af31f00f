import { createHash } from 'node:crypto'
import type { Fields } from '../../core/data.ts'
import { isFields } from '../../core/data.ts'

// The lock has a hash of what ant last sent. Working it out again tells whether a file has been edited since.

const HASH_LENGTH = 32

/** Git may have checked a file out with other line endings than it was applied with, so both are tried. */
export const LINE_ENDINGS = ['\n', '\r\n'] as const

export function hashOfRequest(request: Fields): string {
  const json = asGoWritesIt(request).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
  return hashOf([`${Buffer.byteLength(json)}:`, json])
}

export function hashOf(parts: readonly (string | Uint8Array)[]): string {
  return parts
    .reduce((hash, part) => hash.update(part), createHash('sha256'))
    .digest('hex')
    .slice(0, HASH_LENGTH)
}

export function byBytes(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b))
}

/** Built as text, since an object would put keys such as "10" and "9" in an order of its own. */
function asGoWritesIt(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(asGoWritesIt).join()}]`
  if (!isFields(value)) return JSON.stringify(value)
  const keys = Object.keys(value).sort(byBytes)
  return `{${keys.map((key) => `${JSON.stringify(key)}:${asGoWritesIt(value[key])}`).join()}}`
}
