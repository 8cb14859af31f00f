import type * as z from 'zod'
import { canonicalJson, type Fields, isFields } from '../core/data.ts'
import { jsonFields } from '../core/redactor.ts'
import { type Page, type PlainPage, pageFrom, pageSchema, plainPage } from './page.ts'
import { changesSchemas, chunkSchema, type Stacks } from './page-layout.ts'

/** Each entry of a damaged head that still parses. Of one that is cut short, those before the cut. */
export function salvage(body: Uint8Array): Partial<PlainPage> {
  const stored = fieldsOf(body)
  const sections = Object.entries(pageSchema.shape).flatMap(([key, schema]) => {
    const sound = soundPart(stored[key], schema)
    return sound === undefined ? [] : [[key, sound]]
  })
  return Object.fromEntries(sections)
}

/** The same for the sections that have outgrown the head. */
export function salvageStacks(body: Uint8Array): Stacks {
  const { stacked } = fieldsOf(body)
  const stacks = Object.entries(changesSchemas()).flatMap(([section, changes]) => {
    const stack = isFields(stacked) && stacked[section]
    if (!isFields(stack)) return []
    const [chunks, recent] = [soundPart(stack.chunks, chunkSchema.array()), soundPart(stack.recent, changes)]
    return [[section, { chunks: chunks ?? [], recent: recent ?? [] }]]
  })
  return Object.fromEntries(stacks)
}

function fieldsOf(body: Uint8Array): Fields {
  const text = new TextDecoder().decode(body)
  return jsonFields(text) ?? jsonFields(closedAtLastEntry(text)) ?? {}
}

/** `base` with the entries of `later` laid over its own. */
export function overlay(base: Page, later: Partial<PlainPage>): Page {
  const before: Fields = plainPage(base)
  const sections = Object.entries(later).map(([key, section]) => {
    const old = before[key]
    if (Array.isArray(old) && Array.isArray(section))
      return [key, [...new Map([...old, ...section].map((entry) => [identityOf(entry), entry])).values()]]
    return [key, isFields(old) && isFields(section) ? { ...old, ...section } : (section ?? old)]
  })
  return pageFrom({ ...before, ...Object.fromEntries(sections) })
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
