import { isFields } from './data.ts'
import { messageOf } from './errors.ts'
import { maskTokens } from './mask.ts'
import { REDACTED, type Secret } from './secret.ts'
import { clip, printable } from './text.ts'

/** A service may quote only part of a value, so any run of this many of its characters is hidden. */
const FRAGMENT = 12
const MAX_MESSAGE = 1000
/** A shorter number in a JSON secret is a setting, and hiding it would hide HTTP statuses too. */
const SHORTEST_NUMBER = 4

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g

/** Knows each secret value that a run has touched, and hides it wherever an outside service echoes it. */
export class Redactor {
  readonly #encodings = new Set<string>()

  remember(secret: Secret): Secret {
    for (const value of valuesIn(secret.reveal())) {
      const escaped = JSON.stringify(value).slice(1, -1)
      const encoded = [
        new URLSearchParams({ value }).toString().slice('value='.length),
        // By way of bytes, since encodeURIComponent throws on half a character.
        encodeURIComponent(Buffer.from(value).toString()),
        Buffer.from(value).toString('base64'),
      ]
      for (const encoding of [value, escaped, JSON.stringify(escaped).slice(1, -1), ...encoded]) {
        if (encoding) this.#encodings.add(encoding)
      }
    }
    return secret
  }

  scrub(text: string): string {
    const hidden = new Uint8Array(text.length)
    for (const encoding of this.#encodings) {
      const size = Math.min(FRAGMENT, encoding.length)
      const fragments = Array.from({ length: encoding.length - size + 1 }, (_, at) => encoding.slice(at, at + size))
      for (const fragment of new Set(fragments)) {
        for (let at = text.indexOf(fragment); at >= 0; at = text.indexOf(fragment, at + 1))
          hidden.fill(1, at, at + size)
      }
    }
    const kept = text.split('').map((unit, at) => (hidden[at] ? (hidden[at - 1] ? '' : REDACTED) : unit))
    return maskTokens(kept.join(''))
  }

  /** An error's message as one line that is safe to store, log and show. */
  explain(error: unknown): string {
    return clip(printable(this.scrub(messageOf(error).slice(0, 4 * MAX_MESSAGE))), MAX_MESSAGE)
  }
}

/** A JSON secret's values, rather than its text, whose keys are ordinary words. */
function valuesIn(text: string): string[] {
  const leaves = (value: unknown): string[] =>
    typeof value === 'string'
      ? [value]
      : isFields(value) || Array.isArray(value)
        ? Object.values(value).flatMap(leaves)
        : []
  const fields = jsonFields(text)
  if (!fields) return [text]
  const withNumbers = leaves(fieldsAsWritten(text)).filter(({ length }) => length >= SHORTEST_NUMBER)
  return [...new Set([...leaves(fields), ...withNumbers])]
}

/** As `jsonFields`, but each number is the text that it was written as. `JSON.parse` would round a long one. */
export function fieldsAsWritten(text: string): Record<string, unknown> | undefined {
  if (!jsonFields(text)) return undefined
  return jsonFields(text.replace(STRING_OR_NUMBER, (token, number?: string) => (number ? `"${number}"` : token)))
}

/** Parses without throwing, since a parser's message quotes its input. */
export function jsonFields(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text)
    return isFields(value) ? value : undefined
  } catch {
    return undefined
  }
}
