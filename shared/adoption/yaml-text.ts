import { Document, isScalar, type Scalar, visit } from 'yaml'

/** What an editor hides or changes, and what reading a file would turn into something else. */
const UNSEEN = /(?![\n\t ])[\p{Cc}\p{Cs}\p{Z}\ufeff\ufffd-\uffff\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu
const SHORT_LIST = 60

/** YAML that reads back as exactly `value`, and ends in a newline. `flow` keeps it to one line, and `quoted` each text in it. */
export function toYaml(value: unknown, { flow = false, quoted = false } = {}): string {
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false })
  visit(document, {
    Scalar(key, node) {
      if (typeof node.value === 'string') node.type = styleOf(node.value, flow || quoted || key === 'key')
    },
    Map(key, map) {
      map.flow = flow || (key !== null && map.items.length === 1 && fitsInLine(map.items.map((pair) => pair.value)))
    },
    Seq(key, list) {
      list.flow = flow || (key !== null && fitsInLine(list.items))
    },
  })
  return document
    .toString({ lineWidth: 0, doubleQuotedAsJSON: true })
    .replace(UNSEEN, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

function styleOf(text: string, oneLine: boolean): Scalar.Type | undefined {
  if (text === '<<' || text.search(UNSEEN) >= 0) return 'QUOTE_DOUBLE'
  if (!text.includes('\n')) return /\t|^(?:---|\.\.\.|%)/.test(text) ? 'QUOTE_DOUBLE' : undefined
  // White space at either end of a block is easily lost to the next edit.
  return !oneLine && /^\S/.test(text) && /\S\n?$/.test(text.slice(-2)) ? 'BLOCK_LITERAL' : 'QUOTE_DOUBLE'
}

function fitsInLine(nodes: readonly unknown[]): boolean {
  if (!nodes.every(isScalar)) return false
  const text = nodes.map(({ value }) => String(value)).join(', ')
  return text.length <= SHORT_LIST && !text.includes('\n')
}
