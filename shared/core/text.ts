import { replaceInvisible } from './hidden-text.ts'

/** Outside text made safe for one line of a terminal, log or alert: each control or invisible character is spelt out. */
export function printable(text: string): string {
  return replaceInvisible(text, escaped)
}

/** In JSON's own escapes, so that JSON which is made printable still parses to the same data. */
export function escaped(text: string): string {
  return text.replace(/./gs, (unit) =>
    unit === '\n' ? '\\n' : `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

/** At most `length` UTF-16 units, never cut inside a character. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`
}

/** The first few of a list, and how many more there are. */
export function someOf(items: readonly string[], shown = 3): string {
  const rest = items.length - shown
  return items.slice(0, shown).join(', ') + (rest > 0 ? ` and ${rest} more` : '')
}

/** Ends text with a full stop, so that another sentence can follow it. */
export function sentence(text: string): string {
  return /[.?…]$/.test(text) ? text : `${text}.`
}
