import { isUtf8 } from 'node:buffer'
import { basename, join } from 'node:path'
import { MEGABYTE, megabytes } from '../limits.ts'
import type { Disk } from '../tree/disk.ts'
import { Unreadable } from '../tree/disk.ts'
import type { AntFiles } from './files.ts'
import { byBytes, hashOf, LINE_ENDINGS } from './hash.ts'
import { parseRequestFile } from './request-file.ts'

export const MANIFEST = 'SKILL.md'
const NOT_UPLOADED = ['node_modules', 'vendor', '__pycache__', 'venv', 'dist', 'build']
/** What ant itself refuses to upload. */
const MAX_FILES = 1000
const MAX_BYTES = 32 * MEGABYTE

/** Whether a skill's folder holds what ant last uploaded. Throws `Unreadable`. */
export function skillHasHash(files: AntFiles, folder: string, hash: string): boolean {
  const manifest = join(folder, MANIFEST)
  const { fields } = parseRequestFile(manifest, files.text(manifest))
  const first = (...keys: string[]): string =>
    keys.map((key) => (typeof fields[key] === 'string' ? fields[key].trim() : '')).find(Boolean) ?? basename(folder)
  const heading = `dir:${first('name')}\0title:${first('display_name', 'display_title', 'title', 'name')}\0`
  const uploads = uploadsIn(files.disk, folder)
  return [undefined, ...LINE_ENDINGS].some((ending) => {
    const parts = uploads.flatMap(({ path, content }) => {
      const bytes = ending && isUtf8(content) ? Buffer.from(content.toString().replace(/\r?\n/g, ending)) : content
      return [`path:${path}\0size:${bytes.length}\0`, bytes, '\0']
    })
    return hashOf([heading, ...parts]) === hash
  })
}

function uploadsIn(disk: Disk, root: string): { path: string; content: Buffer }[] {
  const uploads: { path: string; content: Buffer }[] = []
  let bytes = 0
  const walk = (prefix: string): void => {
    for (const entry of disk.list(join(root, prefix)).filter(({ name }) => !name.startsWith('.'))) {
      const path = prefix + entry.name
      if (entry.isDirectory() && !NOT_UPLOADED.includes(entry.name)) walk(`${path}/`)
      if (!entry.isFile()) continue
      const content = disk.read(join(root, path), MAX_BYTES)
      bytes += content.length
      if (uploads.push({ path, content }) > MAX_FILES || bytes > MAX_BYTES) {
        throw new Unreadable(`holds more than ant uploads, which is ${MAX_FILES} files or ${megabytes(MAX_BYTES)}`)
      }
    }
  }
  walk('')
  return uploads.sort((a, b) => byBytes(a.path, b.path))
}
