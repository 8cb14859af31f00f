import * as z from 'zod'
import { own } from '../core/data.ts'
import type { Problem } from '../core/errors.ts'
import { maskTokens } from '../core/mask.ts'
import { clip, printable } from '../core/text.ts'

export const CONFIG_FILE = 'driftwarden.yaml'

export type Path = readonly (string | number)[]

/** What is wrong at one place in a document. It never quotes a value that could be a credential. */
export interface Fault {
  path: Path
  message: string
  /** The character at fault, where the value is text. */
  offset?: number
  /** It does not count against a resource that is only observed. */
  onlyIfWritten?: boolean
}

/** The line of a value, counted from its document's first, and the outlines of what it holds. */
export type Outline = number | [number, Record<string, Outline>]

/** What another tool's files say of a declaration. `External` explains the keys that the two share. */
export const provenanceSchema = z.object({
  label: z.string().max(4096).transform(printable),
  version: z.string().optional(),
  unstated: z.array(z.string()),
  basis: z.string().optional(),
  /** The tool's own hash of what it last applied. */
  applied: z.string().optional(),
  /** How its file differs from that. A removed one has no spec. */
  unapplied: z.enum(['edited', 'removed']).optional(),
  /** What was applied, where an earlier revision showed it. */
  asApplied: z.object({ spec: z.unknown(), unstated: z.array(z.string()) }).optional(),
})
export type Provenance = z.infer<typeof provenanceSchema>

/** One document, with its files and vars filled in. */
export interface Entry {
  file: string
  line?: number
  document: unknown
  provenance?: Provenance
  /** An `Outline` as JSON, since it is read only to report a fault. A stored entry has none. */
  outline?: string
  /** Finds a fault's `offset` in the file. Only the config has it. */
  locate?(path: Path, offset: number): { line: number; column: number } | undefined
  /** What could not be filled in. */
  faults?: readonly Fault[]
  /** What was filled in, and is probably not as it was meant. A stored entry has none. */
  warnings?: readonly Fault[]
}

export function problemIn(entry: Entry, { path, message, offset }: Fault): Problem {
  const place = path.map((step, index) => (typeof step === 'number' ? `[${step}]` : `${index ? '.' : ''}${step}`))
  const text = path.length ? `${clip(place.join(''), 200)}: ${message}` : message
  if (offset === undefined) return problemAt(entry.file, text, lineOf(entry, path))
  const position = entry.locate?.(path, offset)
  if (position) return { ...problemAt(entry.file, text), ...position }
  return problemAt(entry.file, `${text}, at its character ${offset + 1}`, lineOf(entry, path))
}

export function problemAt(file: string, message: string, line?: number): Problem {
  return {
    file: printable(file),
    ...(line !== undefined && { line }),
    message: printable(maskTokens(clip(message, 1000))),
  }
}

/** `file:line`, for naming a second place in a message. */
export function placeOf(entry: Entry, path: Path = []): string {
  const line = lineOf(entry, path)
  return line === undefined ? entry.file : `${entry.file}:${line}`
}

/** Each problem once, in the order of the files. Two bundles that share a folder find the same ones. */
export function inOrder<P extends Problem>(problems: readonly P[]): P[] {
  const distinct = new Map(problems.map((problem) => [JSON.stringify(problem), problem]))
  return [...distinct.values()].sort((a, b) =>
    a.file === b.file ? (a.line ?? 0) - (b.line ?? 0) : a.file < b.file ? -1 : 1,
  )
}

/** The line of as much of the path as the document has. */
function lineOf({ line, outline }: Entry, path: Path): number | undefined {
  if (line === undefined || outline === undefined) return line
  let at: Outline = JSON.parse(outline)
  for (const step of path) {
    const next: Outline | undefined = typeof at === 'number' ? undefined : own(at[1], String(step))
    if (next === undefined) break
    at = next
  }
  return line + (typeof at === 'number' ? at : at[0])
}
