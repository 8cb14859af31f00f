import { basename, dirname } from 'node:path'
import type { Fields } from '../../core/data.ts'
import { digest, isFields } from '../../core/data.ts'
import { valueAt, withValue } from '../../core/field-path.ts'
import { clip } from '../../core/text.ts'
import { Unreadable } from '../tree/disk.ts'
import type { AntFiles } from './files.ts'
import type { AntKind, LockEntry } from './lock.ts'
import { isUrl } from './lock.ts'
import { documentsIn } from './request-file.ts'
import { MANIFEST } from './skill.ts'

const LITERAL_ID = /^(?:agent|skill|env|memstore|vlt|depl)_(?:[a-z]+_)?[A-Za-z0-9]{24}$/

/** How a request names a resource of one kind. */
interface Reference {
  kind: AntKind
  encode(id: string, version?: string): string | Fields
}

const bare = (kind: AntKind): Reference => ({ kind, encode: (id) => id })
const AGENT: Reference = {
  kind: 'agent',
  encode: (id, version) => ({ type: 'agent', id, ...(version && { version: Number(version) }) }),
}

/** The only fields in which ant resolves a path. */
const REFERENCES: Partial<Record<AntKind, Record<string, Reference>>> = {
  agent: {
    skills: { kind: 'skill', encode: (id, version) => ({ type: 'custom', skill_id: id, ...(version && { version }) }) },
    'multiagent.agents': AGENT,
    'multiagent.subagents.predefined_agents': AGENT,
    'multiagent.workflows.predefined_agents': AGENT,
  },
  deployment: {
    agent: AGENT,
    environment_id: bare('environment'),
    vault_ids: bare('vault'),
    resources: { kind: 'memory_store', encode: (id) => ({ type: 'memory_store', memory_store_id: id }) },
  },
}

/** The fields of an agent in which text is the path of a file of entries. */
const SPLICED = ['tools', 'mcp_servers']

export interface Context {
  files: AntFiles
  /** By URL, or by absolute path. */
  locked: ReadonlyMap<string, LockEntry>
  /** That of the file whose references these are. */
  folder: string
}

/** A request with each path replaced by the id and version in the lock, as ant sent it. Throws `Unreadable`. */
export function resolveReferences(kind: AntKind, written: Fields, context: Context): Fields {
  let request = written
  for (const field of kind === 'agent' ? SPLICED : []) {
    request = withEach(request, field, (item) => (typeof item === 'string' ? entriesIn(item, field, context) : [item]))
  }
  for (const [field, reference] of Object.entries(REFERENCES[kind] ?? {})) {
    request = withEach(request, field, (item) => resolveOne(item, field, reference, context))
  }
  return request
}

/** Replaces each item of a list, or the one value of any other field. */
function withEach(request: Fields, field: string, replace: (item: unknown) => unknown[]): Fields {
  const segments = field.split('.')
  const value = valueAt({}, request, segments)
  if (value === undefined || value === null) return request
  const replaced = Array.isArray(value) ? value.flatMap(replace) : replace(value)
  if (!Array.isArray(value) && replaced.length > 1)
    throw new Unreadable(`names several files in ${field}, which takes one`)
  return withValue({}, request, segments, Array.isArray(value) ? replaced : replaced[0])
}

function resolveOne(item: unknown, field: string, { kind, encode }: Reference, context: Context): unknown[] {
  const { path, version, ...beside } = isFields(item) ? item : { path: item, version: undefined }
  if (typeof path !== 'string') return [item]
  const named = LITERAL_ID.test(path) ? [{ id: path, version: undefined }] : lockedAt(path, kind, context)
  if (named.length === 0)
    throw new Unreadable(`names ${clip(path, 200)} in ${field}, which matches no ${kind}: check the path`)
  return named.map((entry) => {
    const encoded = encode(entry.id, version === 'latest' ? undefined : (entry.version ?? undefined))
    return typeof encoded === 'string' ? encoded : { ...encoded, ...beside }
  })
}

function lockedAt(
  pattern: string,
  kind: AntKind,
  { files, locked, folder }: Context,
): Pick<LockEntry, 'id' | 'version'>[] {
  const found = isUrl(pattern)
    ? [pattern]
    : files.expand(folder, pattern).map((path) => (basename(path) === MANIFEST ? dirname(path) : path))
  const entries = found.flatMap((key) => locked.get(key) ?? []).filter((entry) => entry.kind === kind)
  if (entries.length > 0 || found.every((key) => locked.has(key))) return entries
  // A new file has no id until it is applied, and what names it is then not applied either.
  return [{ id: `not_yet_applied_${digest(pattern).slice(0, 6)}` }]
}

function entriesIn(pattern: string, field: string, { files, folder }: Context): unknown[] {
  const paths = files.expand(folder, pattern).filter((path) => /\.(ya?ml|json)$/i.test(path))
  if (paths.length === 0)
    throw new Unreadable(`names ${clip(pattern, 200)} in ${field}, which matches no YAML or JSON file`)
  return paths.flatMap((path) => {
    try {
      return documentsIn(files.text(path)).map(({ value }) => value)
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      throw new Unreadable(
        `takes ${field} from ${basename(path)}${error.line ? `:${error.line}` : ''}, which ${error.message}`,
      )
    }
  })
}
