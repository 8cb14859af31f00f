import * as z from 'zod'
import { UserError } from '../../core/errors.ts'
import { withLineEndings } from '../../core/line-endings.ts'
import type { FolderFile } from '../../core/placeholder.ts'
import type { Bucket } from '../../core/runtime.ts'
import { LIMITS } from '../limits.ts'
import { assertNotNewer, decode, encode, KEYS, sha256 } from './format.ts'

/** The contents of each `{ dir }` of a bundle, by hash. */
export type Folders = ReadonlyMap<string, FolderFile[]>

const storedSchema = z.object({
  files: z.array(z.object({ path: z.string().refine(staysInside), content: z.string() })).max(LIMITS.folderFiles),
})

export interface FolderHashes {
  /** Of the files with LF line endings, so that every checkout gives the same. */
  hash: string
  /** Format 1 hashed the bytes as they were: those of this checkout, or of one with CRLF. */
  aliases: string[]
}

export function hashesOf(files: readonly FolderFile[]): FolderHashes {
  const hash = hashFolder(files, '\n')
  const aliases = new Set([hashFolder(files, '\r\n'), hashFolder(files)])
  return { hash, aliases: [...aliases].filter((alias) => alias !== hash) }
}

function hashFolder(files: readonly FolderFile[], ending?: '\n' | '\r\n'): string {
  const lines = files.map(({ path, content }) =>
    JSON.stringify([path, sha256(ending ? withLineEndings(content, ending) : content)]),
  )
  return sha256(lines.sort().join('\n'))
}

export function staysInside(path: string): boolean {
  return path.split('/').every((step) => step !== '' && step !== '.' && step !== '..' && !/[\\\p{Cc}]/u.test(step))
}

/** The files are checked against their hash, so what is uploaded is what the declaration was checked with. */
export async function fetchFolder(bucket: Bucket, bundle: string, hash: string): Promise<FolderFile[]> {
  const key = KEYS.folder(bundle, hash)
  const object = await bucket.get(key)
  if (typeof object === 'object') assertNotNewer(key, object.body)
  const files = typeof object === 'object' ? verified(key, object.body, hash) : undefined
  if (files) return files
  throw new UserError(`${key} is missing, or does not match its hash: push bundle ${bundle} again`)
}

/** Uploads each folder that is missing or damaged, and says how many that was. */
export async function storeFolders(bucket: Bucket, bundle: string, folders: Folders): Promise<number> {
  let uploaded = 0
  for (const [hash, files] of folders) {
    const key = KEYS.folder(bundle, hash)
    const found = await bucket.get(key)
    const old = typeof found === 'object' ? found : undefined
    if (old && verified(key, old.body, hash)) continue
    if (old) assertNotNewer(key, old.body)
    const stored = files.map(({ path, content }) => ({ path, content: Buffer.from(content).toString('base64') }))
    const result = await bucket.put(key, encode({ files: stored }), old?.etag ?? null)
    // Whoever wrote first should have written the same.
    if (result === 'conflict') await fetchFolder(bucket, bundle, hash)
    uploaded++
  }
  return uploaded
}

function verified(key: string, body: Uint8Array, hash: string): FolderFile[] | undefined {
  const stored = decode(key, body, storedSchema).value
  const files = stored?.files.map(({ path, content }) => ({ path, content: Buffer.from(content, 'base64') }))
  if (!files || files.reduce((sum, { content }) => sum + content.length, 0) > LIMITS.folderBytes) return undefined
  return hashFolder(files) === hash || hashFolder(files, '\n') === hash ? files : undefined
}
