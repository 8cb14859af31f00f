import { join } from 'node:path'
import { isEmpty } from '../../core/data.ts'
import { Unreadable } from '../tree/disk.ts'
import type { AntFiles } from './files.ts'
import { type AntKind, LOCK_FILE } from './lock.ts'
import { kindOfFile, parseRequestFile } from './request-file.ts'

const REQUEST_FILE = /\.(md|markdown|ya?ml|json)$/i

/** Each file beneath a folder that ant could take for a request. A folder with a lock of its own is another project. */
export function requestFilesIn(files: AntFiles, folder: string): { path: string; kind: AntKind }[] {
  return (unlessUnreadable(() => files.disk.list(folder)) ?? []).flatMap((item) => {
    const path = join(folder, item.name)
    if (item.name.startsWith('.') || item.name === 'node_modules') return []
    if (item.isDirectory()) return files.disk.stat(join(path, LOCK_FILE)) ? [] : requestFilesIn(files, path)
    const kind = REQUEST_FILE.test(item.name) && unlessUnreadable(() => kindAt(files, path))
    return kind ? { path, kind } : []
  })
}

function kindAt(files: AntFiles, path: string): AntKind | undefined {
  const text = files.text(path)
  // Most of a repository's files are not worth parsing.
  const mayBe =
    kindOfFile(path, {}) || /\btype["']?\s*:\s*["']?(agent|environment|memory_store|deployment|vault)\b/.test(text)
  const { fields = {} } = mayBe ? parseRequestFile(path, text) : {}
  // Markdown with no front matter is more likely a README.
  return isEmpty(fields) ? undefined : kindOfFile(path, fields)
}

/** What we cannot read, ant cannot apply either. */
export function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch (error) {
    if (error instanceof Unreadable) return undefined
    throw error
  }
}
