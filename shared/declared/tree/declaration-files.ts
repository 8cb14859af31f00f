import { join } from 'node:path'
import { CONFIG_FILE } from '../entry.ts'
import { type Disk, isInside, Unreadable } from './disk.ts'

export interface Found {
  path: string
  /** Why it cannot be read, or looked into. */
  trouble?: string
}

const DECLARATION = /\.(ya?ml|json)$/i

/**
 * The real paths of the files under `root` that may hold declarations, the shallowest first.
 * Hidden entries and the folders of other bundles are left out.
 */
export function declarationFiles(disk: Disk, root: string, otherRoots: ReadonlySet<string>): Found[] {
  const found = new Map<string, Found>()
  const folders = new Set([root])
  const attempt = (path: string, look: () => void): void => {
    try {
      look()
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      found.set(path, { path, trouble: `this ${error.message}` })
    }
  }
  const follow = (link: string): string => {
    const path = disk.real(link)
    if (isInside(root, path)) return path
    throw new Unreadable('is a link that leads out of its bundle: put a copy in its place')
  }

  for (const folder of folders) {
    attempt(folder, () => {
      for (const entry of disk.list(folder)) {
        const { name } = entry
        if (name.startsWith('.') || name === 'node_modules' || name === CONFIG_FILE) continue
        const listed = join(folder, name)
        const isFolder = entry.isSymbolicLink() ? disk.stat(listed)?.isDirectory() : entry.isDirectory()
        // A link to nothing may stand for a whole folder of declarations.
        if (isFolder === false && !DECLARATION.test(name)) continue
        attempt(listed, () => {
          const path = entry.isSymbolicLink() ? follow(listed) : listed
          if (otherRoots.has(path)) return
          if (isFolder) folders.add(path)
          else found.set(path, { path })
        })
      }
    })
  }
  return [...found.values()]
}
