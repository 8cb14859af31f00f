import { printable } from '../../shared/core/text.ts'

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36, alarm: '1;31' } as const

export type Span = string | { style: keyof typeof CODES; text: string }

/** Views make lines and never escape codes, so that all text is made printable in one place. */
export type Line = Span | readonly Span[]

export type Paint = (text: string) => Span

function paint(style: keyof typeof CODES): Paint {
  return (text) => ({ style, text })
}

export const bold = paint('bold')
export const dim = paint('dim')
export const red = paint('red')
export const green = paint('green')
export const yellow = paint('yellow')
export const cyan = paint('cyan')
export const alarm = paint('alarm')

export function render(line: Line, colour = false): string {
  const show = (span: Span): string => {
    if (typeof span === 'string') return printable(span)
    return colour && span.text ? `\u001b[${CODES[span.style]}m${printable(span.text)}\u001b[0m` : printable(span.text)
  }
  return [line].flat().map(show).join('')
}

export function indent(lines: readonly Line[], width = 2): Line[] {
  return lines.map((line) => (line === '' ? line : [' '.repeat(width), line].flat()))
}

/** Blocks with an empty line between them. */
export function paragraphs(...blocks: (readonly Line[])[]): Line[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index > 0 ? ['', ...block] : block))
}

export function table(rows: readonly (readonly Span[])[]): Line[] {
  const widths: number[] = []
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, render(cell).length)
  }
  return rows.map((row) => {
    const last = row.findLastIndex((cell) => render(cell) !== '')
    return row
      .slice(0, last + 1)
      .flatMap((cell, column) =>
        column === last ? [cell] : [cell, ' '.repeat((widths[column] ?? 0) - render(cell).length + 2)],
      )
  })
}
