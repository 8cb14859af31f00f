import { align } from './align.ts'
import type { Hunk } from './finding.ts'
import { decodeTags, EMOJI } from './hidden-text.ts'
import { blocksOf } from './hunks.ts'
import { escaped } from './text.ts'

const MAX_EDITS = 200
/** A word, an emoji, or one character. Text without spaces, such as Chinese or base64, goes by the character. */
const TOKEN = new RegExp(`${EMOJI}|(?<![\\p{L}\\p{N}])[\\p{L}\\p{M}\\p{N}]{1,40}(?![\\p{L}\\p{N}])|.`, 'gsu')
const BLANK = /[\s\p{Default_Ignorable_Code_Point}]/gu

export interface Span {
  text: string
  /** The other side does not have it. */
  differs: boolean
}

export interface MarkedLine {
  sign: ' ' | '-' | '+'
  spans: Span[]
}

/** A hunk for people to read: the words that differ are marked, and no changed line looks like the one it replaced. */
export function markedLines({ lines }: Hunk): MarkedLine[] {
  return blocksOf(lines.map(decodeTags)).flatMap(({ context, removed, added }): MarkedLine[] => {
    const stretches = align(tokensOf(removed), tokensOf(added), MAX_EDITS)
    const side = (sign: '-' | '+', key: 'before' | 'after', others: string[]): MarkedLine[] => {
      const spans = stretches.map((stretch) => ({ text: stretch[key].join(''), differs: !stretch.same }))
      const twins = new Set(others.map(withoutBlanks))
      return intoLines(spans).map((line) => ({
        sign,
        spans: twins.has(withoutBlanks(textOf(line))) ? line.map(showBlanks) : line,
      }))
    }
    return [
      ...context.map((text): MarkedLine => ({ sign: ' ', spans: [{ text, differs: false }] })),
      ...side('-', 'before', added),
      ...side('+', 'after', removed),
    ]
  })
}

export function textOf(spans: readonly Span[]): string {
  return spans.map(({ text }) => text).join('')
}

/** A line with only `lead` characters of its unchanged text on each side of what differs. */
export function excerptOf(spans: readonly Span[], lead: number): string {
  const parts = spans.map(({ text, differs }, index) => {
    const [head, tail] = [index > 0 || spans.length === 1 ? lead : 0, index < spans.length - 1 ? lead : 0]
    if (differs || text.length <= head + tail + 1) return text
    const end = text.slice(text.length - tail).replace(/^[\udc00-\udfff]/, '')
    return `${text.slice(0, head).replace(/[\ud800-\udbff]$/, '')}…${end}`
  })
  return parts.join('')
}

function tokensOf(lines: readonly string[]): string[] {
  return lines.flatMap((line) => `${line}\n`.match(TOKEN) ?? [])
}

function intoLines(spans: readonly Span[]): Span[][] {
  const lines: Span[][] = []
  let line: Span[] = []
  for (const { text: whole, differs } of spans) {
    for (const [index, text] of whole.split('\n').entries()) {
      if (index > 0) {
        lines.push(line)
        line = []
      }
      const last = line.at(-1)
      if (last?.differs === differs) last.text += text
      else if (text) line.push({ text, differs })
    }
  }
  return lines
}

function withoutBlanks(text: string): string {
  return text.replace(BLANK, '')
}

function showBlanks({ text, differs }: Span): Span {
  return { text: differs ? text.replace(BLANK, (blank) => (blank === ' ' ? '·' : escaped(blank))) : text, differs }
}
