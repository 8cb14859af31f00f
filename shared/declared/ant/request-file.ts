import { basename, dirname, extname } from 'node:path'
import type { Fields } from '../../core/data.ts'
import { isFields, mapValues } from '../../core/data.ts'
import { Unreadable } from '../tree/disk.ts'
import type { ParsedFile } from '../tree/parse.ts'
import { parseFile } from '../tree/parse.ts'
import { isTyped, textOf } from '../tree/typed.ts'
import type { AntKind } from './lock.ts'

const FRONT_MATTER = /^(\s*---[ \t]*\n)((?:.*?\n)??)---[ \t]*(?:\n|$)(.*)/s
const OPENS_FRONT_MATTER = /^\s*---[ \t]*\n/
const KIND_FOLDERS = ['agents', 'environments', 'memory_stores', 'deployments', 'vaults']
const KIND_STEM = /^(agent|environment|memory_store|deployment)(?:$|[_.-](.+))/i

/** One of ant's files, which is the API's create request. */
export interface RequestFile {
  fields: Fields
  /** The body of a Markdown file, trimmed. */
  prose: string
  line: number
  outline: string
}

/** Throws `Unreadable`. */
export function parseRequestFile(path: string, text: string): RequestFile {
  if (/\.(ya?ml|json)$/i.test(path)) return { ...requestIn(text), prose: '' }
  if (!/\.(md|markdown)$/i.test(path)) throw new Unreadable('is not Markdown, YAML or JSON, so ant did not apply it')
  const [, opening = '', matter = '', prose] = FRONT_MATTER.exec(text) ?? []
  if (prose === undefined && OPENS_FRONT_MATTER.test(text)) {
    throw new Unreadable('has front matter that is never closed: add a line of ---')
  }
  // The blank lines stand for the opening, so that line numbers are the file's.
  return { ...requestIn(opening.replace(/[^\n]/g, '') + matter), prose: (prose ?? text).trim() }
}

/** The documents of a YAML or JSON text, with the items of a list as documents. Throws `Unreadable`. */
export function documentsIn(text: string): ParsedFile['documents'] {
  const { documents, errors } = parseFile(text)
  const [error] = errors
  if (error) throw new Unreadable(`does not parse: ${error.message}`, error.line)
  return documents.map((document) => ({ ...document, value: asAntReadsIt(document.value) }))
}

/** What ant calls a resource whose file gives no name. It depends on how ant told the kind: by `type:`, or by the path. */
export function defaultName(path: string, hasType = false): string {
  const stem = basename(path, extname(path))
  const folder = basename(dirname(path))
  const match = hasType || KIND_FOLDERS.includes(folder) ? null : KIND_STEM.exec(stem)
  return match ? (match[2] ?? folder) : stem
}

/** The kind that ant takes a file for: by its `type:`, else by its folder, else by its name. */
export function kindOfFile(path: string, { type }: Fields): AntKind | undefined {
  const folder = basename(dirname(path))
  const byPlace = KIND_FOLDERS.includes(folder)
    ? folder.slice(0, -1)
    : KIND_STEM.exec(basename(path, extname(path)))?.[1]
  const kind = type ?? byPlace?.toLowerCase()
  return KIND_FOLDERS.includes(`${kind}s`) ? (kind as AntKind) : undefined
}

/** The request that ant makes of a file, with its references still as they were written. Throws `Unreadable`. */
export function requestOf(
  kind: AntKind,
  path: string,
  { fields, prose }: Pick<RequestFile, 'fields' | 'prose'>,
): Fields {
  const request = Object.fromEntries(Object.entries(fields).filter(([key]) => key !== 'type' && !key.startsWith('$')))
  if (kind !== 'vault') request.name ??= defaultName(path, 'type' in fields)
  if (prose === '') return request
  if (kind === 'vault') throw new Unreadable('is a vault, which takes no text below its front matter: take that out')
  const field = kind === 'agent' ? 'system' : kind === 'deployment' ? 'initial_events' : 'description'
  if (field in request) throw new Unreadable(`gives ${field} both in its front matter and as its body: keep one`)
  const message = [{ type: 'user.message', content: [{ type: 'text', text: prose }] }]
  return { ...request, [field]: kind === 'deployment' ? message : prose }
}

function requestIn(text: string): Omit<RequestFile, 'prose'> {
  const [{ value, line, outline } = { value: {}, line: 1, outline: '0' }, second] = documentsIn(text)
  if (second) throw new Unreadable('holds a second document, and ant takes one from each file', second.line)
  if (!isFields(value)) throw new Unreadable('does not hold keys and values', line)
  return { fields: value, line, outline }
}

/** Unlike our own files, these give an unquoted `1.10` as a number. */
function asAntReadsIt(value: unknown): unknown {
  if (isTyped(value)) return value.value ?? Number(textOf(value))
  if (Array.isArray(value)) return value.map(asAntReadsIt)
  return isFields(value) ? mapValues(value, asAntReadsIt) : value
}
