import * as z from 'zod'
import { jsonFields } from '../../core/redactor.ts'
import { Unreadable } from '../tree/disk.ts'

export const LOCK_FILE = 'claude-lock.json'
const CONFLICT = /^<{7} /m
const RESTORE = 'restore it from version control'

const ANT_KINDS = ['agent', 'skill', 'environment', 'memory_store', 'vault', 'deployment'] as const
export type AntKind = (typeof ANT_KINDS)[number]

const entrySchema = z.object({
  kind: z.enum(ANT_KINDS),
  id: z.string().regex(/^[\w-]{1,128}$/),
  version: z.union([z.string(), z.int().transform(String)]).nullish(),
  hash: z.string().nullish(),
})
export type LockEntry = z.infer<typeof entrySchema>

const lockSchema = z.object({
  version: z.literal(1),
  origin: z.object({ workspace_id: z.string().nullish() }).nullish(),
  resources: z.record(z.string(), entrySchema).nullable(),
})

export interface Lock {
  workspace?: string
  /** By URL, or by a path from the lock's folder. Absent from a blank lock, which says nothing of what exists. */
  entries?: ReadonlyMap<string, LockEntry>
}

/** Throws `Unreadable`. No message quotes the file. */
export function parseLock(text: string): Lock {
  if (text.trim() === '') return {}
  const json = jsonFields(text)
  if (!json)
    throw new Unreadable(
      `is not JSON, or is cut short: ${CONFLICT.test(text) ? 'resolve its merge conflict' : RESTORE}`,
    )
  if (typeof json.version === 'number' && json.version > 1) {
    throw new Unreadable(`is a lock of version ${json.version}, and only version 1 is read: upgrade Driftwarden`)
  }
  const { data, error } = lockSchema.safeParse(json)
  if (!data) throw new Unreadable(`is not as ant writes it (see ${error.issues[0]?.path.join(' ')}): ${RESTORE}`)
  return { workspace: data.origin?.workspace_id || undefined, entries: new Map(Object.entries(data.resources ?? {})) }
}

export function isUrl(key: string): boolean {
  return /^https?:\/\//.test(key)
}
