import { isCollection, isNode, isPair, isScalar, type Node, type YAMLMap, type YAMLSeq } from 'yaml'
import { toYaml } from '../yaml-text.ts'

type Collection = YAMLMap | YAMLSeq

/** A pair or a list item, from its key or dash to the last character of its value. */
export interface Item {
  key?: string
  value: unknown
  start: number
  /** Just after its key or dash. */
  head: number
  end: number
}

/** Edits to the text of a YAML or JSON file, laid out like the text around them. */
export class Layout {
  readonly #text: string
  readonly #json: boolean
  readonly #edits: { from: number; to: number; text: string }[] = []

  constructor(text: string, json: boolean) {
    this.#text = text
    this.#json = json
  }

  result(): string {
    const newline = /\r?\n/.exec(this.#text)?.[0] ?? '\n'
    let [result, at] = ['', 0]
    for (const { from, to, text } of this.#edits.toSorted((a, b) => a.from - b.from || a.to - b.to)) {
      result += this.#text.slice(at, from) + text.replaceAll('\n', newline)
      at = to
    }
    return result + this.#text.slice(at)
  }

  /** The collection must have been parsed with `keepSourceTokens`. */
  itemsOf({ items, srcToken }: Collection): Item[] {
    const tokens = srcToken?.type === 'block-seq' ? srcToken.items.flatMap(({ start }) => start) : []
    const dashes = tokens.filter(({ type }) => type === 'seq-item-ind').map(({ offset }) => offset)
    return items.map((item, index) => {
      if (!isPair(item)) {
        const start = dashes[index] ?? startOf(item)
        return { value: item, start, head: start + 1, end: this.#endOf(item) }
      }
      const { key, value } = item
      const head = this.#endOf(key)
      const name = isScalar(key) ? String(key.value) : ''
      return { key: name, value, start: startOf(key), head, end: Math.max(head, this.#endOf(value)) }
    })
  }

  replaceRoot(node: Node, value: unknown, flow: boolean): void {
    this.#put(startOf(node), this.#endOf(node), flow ? this.#inline(value) : toYaml(value).trimEnd())
  }

  replace(collection: Collection, { key, value: old, start, head, end }: Item, value: unknown): void {
    if (collection.flow) {
      this.#put(startOf(old), end, this.#spread(collection) ? this.#spacious(value, start) : this.#inline(value))
      return
    }
    const keepsFlow = isCollection(old) && old.flow === true && old.items.length > 0 && !holdsLines(value)
    const [lead, wrapped] = key === undefined ? ['-', [value]] : ['k', { k: value }]
    const text = keepsFlow
      ? `${key === undefined ? '' : ':'} ${this.#inline(value)}`
      : this.#block(wrapped, start, end).slice(lead.length)
    const onOneLine = !this.#text.slice(head, end).includes('\n')
    if (onOneLine && !text.includes('\n') && startOf(old) < end) {
      this.#put(startOf(old), end, quotedLike(old, value) ?? text.replace(/^:? /, ''))
      return
    }
    // A comment on the first line stays there, since beside the last line of a block it would become text.
    const [firstLineEnd, lastLineEnd] = [this.#lineEnd(head), this.#lineEnd(end)]
    const beside = onOneLine ? this.#text.slice(end, lastLineEnd) : this.#text.slice(head, firstLineEnd)
    const comment = (onOneLine || /^:?\s*(?:[|>][-+\d]*\s+)?#/.test(beside) ? /\s+#.*/.exec(beside)?.[0] : '') ?? ''
    this.#put(
      head,
      lastLineEnd,
      text.replace(/$/m, () => comment),
    )
  }

  /** `entry` is a mapping or a list of one. It goes before the item of that index, among those that are not `gone`. */
  add(collection: Collection, items: readonly Item[], gone: ReadonlySet<number>, before: number, entry: object): void {
    const previous = items.findLast((_item, index) => index < before && !gone.has(index))
    const near = previous ?? items.find((_item, index) => !gone.has(index))
    if (!near) return
    const newLine = `\n${this.#text.slice(this.#lineStart(near.start), near.start).replace(/\S/g, ' ')}`
    if (collection.flow) {
      const spread = this.#spread(collection)
      const whole = spread && this.#json ? this.#spacious(entry, near.start, true) : this.#inline(entry)
      const [text, gap] = [whole.slice(1, -1).trim(), spread ? `,${newLine}` : ', ']
      if (previous) this.#put(near.end, near.end, gap + text)
      else this.#put(near.start, near.start, text + gap)
    } else if (previous) {
      const at = this.#lineEnd(near.end)
      this.#put(at, at, newLine + this.#block(entry, near.start, at))
    } else this.#put(near.start, near.start, this.#block(entry, near.start, near.start) + newLine)
  }

  /** At least one item stays. So do comments on lines of their own, in a block. */
  remove({ flow }: Collection, items: readonly Item[], gone: ReadonlySet<number>): void {
    const kept = items.filter((_item, index) => !gone.has(index))
    const [first, firstKept] = [items[0], kept[0]]
    if (!first || !firstKept) return
    const sharesLine =
      flow || !/\n *$/.test(this.#text.slice(Math.max(0, this.#lineStart(first.start) - 1), first.start))
    if (sharesLine) this.#put(first.start, firstKept.start, '')
    for (const [index, { start, end }] of items.entries()) {
      if (!gone.has(index) || (sharesLine && start < firstKept.start)) continue
      if (flow) this.#put(items[index - 1]?.end ?? start, end, '')
      else this.#put(this.#lineEnd(this.#lineStart(start) - 1), this.#lineEnd(end), '')
    }
  }

  #put(from: number, to: number, text: string): void {
    this.#edits.push({ from, to, text })
  }

  /** Made as an item of a list, so that text with a comma or bracket gets its quotes. */
  #inline(value: unknown): string {
    return this.#json ? JSON.stringify(value) : toYaml([value], { flow: true }).slice('[ '.length, -' ]\n'.length)
  }

  /** JSON over several lines, indented as the file is, for an item that starts at `start`. */
  #spacious(value: unknown, start: number, unwrapped = false): string {
    if (!this.#json) return this.#inline(value)
    const unit = /\n([ \t]+)\S/.exec(this.#text)?.[1] ?? '  '
    const margin = /^[ \t]*/.exec(this.#text.slice(this.#lineStart(start), start))?.[0] ?? ''
    return JSON.stringify(value, null, unit).replaceAll('\n', `\n${unwrapped ? margin.replace(unit, '') : margin}`)
  }

  /** For an item that starts at `start`. Text is quoted if a comment after `end` is so indented that a block would take it in. */
  #block(entry: object, start: number, end: number): string {
    const column = this.#column(start)
    const following = /^(?:\s*\n)?/.exec(this.#text.slice(this.#lineEnd(end), this.#lineEnd(end) + 4096))?.[0] ?? ''
    const next = this.#text.slice(this.#lineEnd(end) + following.length).slice(0, column + 1)
    const quoted = start < end && (next === ' '.repeat(column + 1) || following.includes(' '))
    return toYaml(entry, { quoted })
      .trimEnd()
      .replace(/\n(?=.)/g, `\n${' '.repeat(column)}`)
  }

  #spread(collection: Collection): boolean {
    const [first] = this.itemsOf(collection)
    return this.#text.slice(startOf(collection), first?.start).includes('\n')
  }

  /** A block's range takes in the blank lines and comments after it. */
  #endOf(node: unknown): number {
    if (!isNode(node) || !node.range) return 0
    if (isCollection(node) && !node.flow) return this.itemsOf(node).at(-1)?.end ?? node.range[1]
    const [start, end] = node.range
    const source = this.#text.slice(start, end)
    const keepsBlankLines = /^[|>]\d?\+/.test(source)
    return start + (keepsBlankLines ? source.replace(/\r?\n$/, '') : source.trimEnd()).length
  }

  #lineStart(offset: number): number {
    return offset === 0 ? 0 : this.#text.lastIndexOf('\n', offset - 1) + 1
  }

  /** Where the line's ending starts. */
  #lineEnd(offset: number): number {
    const feed = this.#text.indexOf('\n', offset)
    if (feed < 0) return this.#text.length
    return this.#text[feed - 1] === '\r' ? feed - 1 : feed
  }

  #column(offset: number): number {
    return offset - this.#lineStart(offset)
  }
}

function startOf(node: unknown): number {
  return (isNode(node) && node.range?.[0]) || 0
}

function holdsLines(value: unknown): boolean {
  return JSON.stringify(value).includes('\\n')
}

/** Text that was quoted stays quoted. */
function quotedLike(old: unknown, value: unknown): string | undefined {
  if (!isScalar(old) || typeof value !== 'string' || !/^[ -~]*$/.test(value)) return undefined
  if (old.type === 'QUOTE_SINGLE') return `'${value.replaceAll("'", "''")}'`
  return old.type === 'QUOTE_DOUBLE' ? JSON.stringify(value) : undefined
}
