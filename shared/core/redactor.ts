import { isFields } from './data.ts'
import { messageOf } from './errors.ts'
import { FragmentIndex, unitsOf } from './fragment-index.ts'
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
  readonly #values = new Set<string>()
  /** Most runs scrub nothing, so values are indexed only when one does. */
  readonly #unindexed: string[] = []
  /** By the size of their fragments. An encoding that is shorter than `FRAGMENT` is hidden only whole. */
  readonly #indexes = new Map<number, FragmentIndex>()

  remember(secret: Secret): Secret {
    for (const value of valuesIn(secret.reveal())) {
      if (value && !this.#values.has(value)) this.#unindexed.push(value)
      this.#values.add(value)
    }
    return secret
  }

  /** Takes time in step with the text, however many values are known. */
  scrub(text: string): string {
    for (const value of this.#unindexed.splice(0)) this.#index(value)
    const [units, hidden] = [unitsOf(text), new Uint8Array(text.length)]
    for (const index of this.#indexes.values()) index.mark(units, hidden)
    const kept = text.split('').map((unit, at) => (hidden[at] ? (hidden[at - 1] ? '' : REDACTED) : unit))
    return maskTokens(kept.join(''))
  }

  /** An error's message as one line that is safe to store, log and show. */
  explain(error: unknown): string {
    return clip(printable(this.scrub(messageOf(error).slice(0, 4 * MAX_MESSAGE))), MAX_MESSAGE)
  }

  #index(value: string): void {
    for (const encoding of encodingsOf(value)) {
      const size = Math.min(FRAGMENT, encoding.length)
      const index = this.#indexes.get(size) ?? new FragmentIndex(size)
      this.#indexes.set(size, index)
      index.add(unitsOf(encoding))
    }
  }
}

function encodingsOf(value: string): Set<string> {
  const escaped = JSON.stringify(value).slice(1, -1)
  return new Set([
    value,
    escaped,
    JSON.stringify(escaped).slice(1, -1),
    new URLSearchParams({ value }).toString().slice('value='.length),
    // By way of bytes, since encodeURIComponent throws on half a character.
    encodeURIComponent(Buffer.from(value).toString()),
    Buffer.from(value).toString('base64'),
  ])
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
