import type * as z from 'zod'
import { canonicalJson, type Fields, isFields } from '../core/data.ts'
import { jsonFields } from '../core/redactor.ts'
import { type Page, pageSchema } from './page.ts'

/** Each entry of a damaged page that still parses. Of one that is cut short, those before the cut. */
export function salvage(body: Uint8Array): Partial<Page> {
  const text = new TextDecoder().decode(body)
  const stored = jsonFields(text) ?? jsonFields(closedAtLastEntry(text)) ?? {}
  const sections = Object.entries(pageSchema.shape).flatMap(([key, schema]) => {
    const sound = soundPart(stored[key], schema)
    return sound === undefined ? [] : [[key, sound]]
  })
  return Object.fromEntries(sections)
}

/** `base` with the entries of `later` laid over its own. */
export function overlay(base: Page, later: Partial<Page>): Page {
  const before: Fields = base
  const sections = Object.entries(later).map(([key, section]) => {
    const old = before[key]
    if (Array.isArray(old) && Array.isArray(section))
      return [key, [...new Map([...old, ...section].map((entry) => [identityOf(entry), entry])).values()]]
    return [key, isFields(old) && isFields(section) ? { ...old, ...section } : (section ?? old)]
  })
  return { ...base, ...Object.fromEntries(sections) }
}

function identityOf(entry: unknown): unknown {
  const named = isFields(entry) && isFields(entry.event) ? entry.event : entry
  return (isFields(named) && named.id) || canonicalJson(entry)
}

function soundPart(section: unknown, schema: z.ZodType): unknown {
  const parses = (part: unknown): boolean => schema.safeParse(part).success
  if (Array.isArray(section)) return schema.safeParse(section.filter((entry) => parses([entry]))).data
  if (!isFields(section)) return schema.safeParse(section).data
  const entries = Object.entries(section).filter((entry) => parses(Object.fromEntries([entry])))
  return schema.safeParse(Object.fromEntries(entries)).data
}

/** The text up to the end of the last whole entry of a section, with the brackets that were open there closed. */
function closedAtLastEntry(text: string): string {
  const closers: string[] = []
  let whole = { end: 0, closing: '' }
  for (const { 0: token, index } of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"?|[[\]{},]/g)) {
    if (token === '{' || token === '[') closers.unshift(token === '{' ? '}' : ']')
    else if (token === '}' || token === ']') closers.shift()
    if (closers.length > 2 || !',]}'.includes(token)) continue
    whole = { end: token === ',' ? index : index + 1, closing: closers.join('') }
    if (closers.length === 0) break
  }
  return text.slice(0, whole.end) + whole.closing
}
