import {
  Composer,
  type ErrorCode,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  Parser,
  type YAMLMap,
} from 'yaml'
import { isFields } from '../../core/data.ts'
import type { Outline } from '../entry.ts'
import { LIMITS, TOO_ALIASED, TOO_BIG, TOO_DEEP, TOO_MANY } from '../limits.ts'
import { Unreadable } from './disk.ts'
import { isTyped, typed } from './typed.ts'

export interface ParsedFile {
  documents: { line: number; outline: string; value: unknown }[]
  errors: { line?: number; message: string }[]
  /** The characters that its aliases add. */
  expansion: number
}

const QUOTE_IT = 'put the value in quotes'
const CHECK_INDENT = 'check the indentation, and quote any value that holds ": "'

// The library's own messages can quote the source, which may hold a credential.
const SYNTAX: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'a tab is used to indent: use spaces',
  BAD_INDENT: 'this is indented wrongly, or a bracket before it is not closed',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape: double it, or use single quotes',
  BAD_SCALAR_START: `YAML reserves the first character of this value: ${QUOTE_IT}`,
  BLOCK_AS_IMPLICIT_KEY: `a key stands where a value should: ${CHECK_INDENT}`,
  MULTILINE_IMPLICIT_KEY: 'a key runs over several lines: put ": " after it, or check the indentation',
  MISSING_CHAR: 'a quote, comma, colon, dash or space is missing here or just before',
  NON_STRING_KEY: `a key must be text: if this is a value in braces, ${QUOTE_IT}`,
  TAG_RESOLVE_FAILED: `"!" starts a tag, and this one is not supported: ${QUOTE_IT}`,
  RESOURCE_EXHAUSTION: TOO_DEEP,
}

const NO_ANCHOR = `"*" starts an alias, and this document has no such anchor before it: add one, or ${QUOTE_IT}`
const ODD_SPACE = 'a no-break space stands where YAML needs a plain one: type that space again'
const ODD_SPACE_SIGN = /^[ -]*\u00a0|:\u00a0/

/** What comes along with text that is copied from a page, and is hard to see as the cause. */
const PASTED: readonly [RegExp, string][] = [
  [/^```/, 'this is a Markdown code fence: take the ``` lines out'],
  [ODD_SPACE_SIGN, ODD_SPACE],
]

// Always the core schema, where `no` and `2026-01-01` are text, even under a `%YAML 1.1` directive.
const OPTIONS = { schema: 'core', merge: false, resolveKnownTags: false, stringKeys: true, uniqueKeys: false } as const

/** Reads YAML or JSON a document at a time. Empty documents are skipped, and a list counts as its items. */
export function parseFile(text: string): ParsedFile {
  const lines = new LineCounter()
  const reader = new NodeReader((offset) => lines.linePos(offset).line)
  const documents: ParsedFile['documents'] = []
  const errors: ParsedFile['errors'] = []
  try {
    for (const document of new Composer(OPTIONS).compose(new Parser(lines.addNewLine).parse(text))) {
      const error = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED')
      if (error) {
        const { line } = lines.linePos(Math.min(error.pos[0], text.length - 1))
        const source = text.slice(lines.lineStarts[line - 1], lines.lineStarts[line])
        const pasted = PASTED.find(([sign]) => sign.test(source))?.[1]
        errors.push({ line, message: pasted ?? SYNTAX[error.code] ?? `this is not valid YAML: ${CHECK_INDENT}` })
        continue
      }
      for (const found of reader.documents(document.contents, errors)) documents.push(found)
      if (documents.length > LIMITS.declarations) throw new Unreadable(TOO_MANY)
    }
  } catch (error) {
    // The parser itself runs out of stack on thousands of levels.
    const { line, message } = error instanceof RangeError ? new Unreadable(TOO_DEEP) : (error as Unreadable)
    return { documents: [], errors: [{ line, message }], expansion: 0 }
  }
  return { documents, errors, expansion: reader.expansion }
}

interface Reading {
  value: unknown
  outline: Outline
  /** With aliases expanded. */
  values: number
  characters: number
  height: number
}

/** Turns nodes into plain data. An alias shares its anchor's data, so its size is known without expanding it. */
class NodeReader {
  expansion = 0
  readonly #lineAt: (offset: number) => number
  #aliased = 0
  #anchors = new Map<string, Reading>()
  #errors: ParsedFile['errors'] = []
  #firstLine = 1

  constructor(lineAt: (offset: number) => number) {
    this.#lineAt = lineAt
  }

  documents(root: unknown, errors: ParsedFile['errors']): ParsedFile['documents'] {
    this.#anchors = new Map()
    this.#errors = errors
    return (isSeq(root) ? root.items : [root]).flatMap((node) => {
      const errorsBefore = errors.length
      const line = this.#lineOf(node)
      this.#firstLine = line
      const { value, outline } = this.#read(node, 0, line)
      return value === null || errors.length > errorsBefore ? [] : { line, outline: JSON.stringify(outline), value }
    })
  }

  #read(node: unknown, depth: number, line: number): Reading {
    if (depth > LIMITS.depth) throw new Unreadable(TOO_DEEP, line)
    const at = line - this.#firstLine
    if (isAlias(node)) return { ...this.#alias(node.source, depth, line), outline: at }
    let reading: Reading = { value: null, outline: at, values: 1, characters: 0, height: 0 }
    if (isMap(node)) reading = this.#map(node, depth, at)
    else if (isSeq(node)) {
      const items = node.items.map((item) => this.#read(item, depth + 1, this.#lineOf(item)))
      const values = items.map(({ value }) => value)
      reading = gathered([...items.entries()], at, values)
    } else if (isScalar(node)) {
      const { value, source = '' } = node
      reading.value = typeof value === 'number' || typeof value === 'boolean' ? typed(source, value) : value
      reading.characters = source.length
    }
    const { anchor } = (node ?? {}) as Node
    if (anchor) this.#anchors.set(anchor, reading)
    return reading
  }

  #map(node: YAMLMap, depth: number, at: number): Reading {
    const fields = new Map<string, Reading>()
    const merges: Reading[] = []
    for (const { key, value } of node.items) {
      const line = this.#lineOf(key)
      const name = isScalar(key) ? String(key.value) : ''
      const reading = this.#read(value, depth + 1, line)
      const plain = isScalar(key) && key.type === 'PLAIN'
      if (plain && ODD_SPACE_SIGN.test(name)) this.#refuse(line, ODD_SPACE)
      else if (plain && name === '<<') {
        if (![reading.value].flat().every((source) => isFields(source) && !isTyped(source))) {
          this.#refuse(line, '"<<" merges keys and values: give it an alias of some, or a list of such')
        } else merges.push(reading)
      } else if (fields.has(name)) {
        // A key with no value is not quoted: it may be a piece of a credential that a comma has cut.
        const shown = reading.value === null ? '' : ` ${name}`
        this.#refuse(line, `duplicate key${shown}: keep one, or put "---" between two declarations`)
      } else fields.set(name, reading)
    }
    const values = new Map([...fields].map(([name, { value }]) => [name, value]))
    for (const source of merges.flatMap(({ value }) => value as object)) {
      for (const [name, value] of Object.entries(source)) if (!values.has(name)) values.set(name, value)
    }
    const parts = [...fields, ...merges.map((merge) => ['<<', merge] as const)]
    return gathered(parts, at, Object.fromEntries(values))
  }

  #alias(name: string, depth: number, line: number): Reading {
    const reading = this.#anchors.get(name)
    if (!reading) {
      this.#refuse(line, NO_ANCHOR)
      return { value: {}, outline: 0, values: 1, characters: 0, height: 0 }
    }
    this.#aliased += reading.values
    this.expansion += reading.characters
    if (depth + reading.height > LIMITS.depth) throw new Unreadable(TOO_DEEP, line)
    if (this.expansion > LIMITS.bundleBytes) throw new Unreadable(TOO_BIG, line)
    if (this.#aliased > LIMITS.aliasedValues) throw new Unreadable(TOO_ALIASED, line)
    return reading
  }

  #refuse(line: number, message: string): void {
    this.#errors.push({ line, message })
  }

  #lineOf(node: unknown): number {
    const offset = (node as Node | null)?.range?.[0]
    return offset === undefined ? this.#firstLine : this.#lineAt(offset)
  }
}

function gathered(parts: readonly (readonly [string | number, Reading])[], at: number, value: unknown): Reading {
  const reading: Reading = { value, outline: at, values: 1, characters: 0, height: 1 }
  for (const [key, part] of parts) {
    reading.values += part.values
    reading.characters += part.characters + String(key).length
    reading.height = Math.max(reading.height, part.height + 1)
  }
  // What stands on its parent's line needs no entry.
  const below = parts.filter(([, { outline }]) => outline !== at).map(([key, { outline }]) => [key, outline])
  if (below.length > 0) reading.outline = [at, Object.fromEntries(below)]
  return reading
}
