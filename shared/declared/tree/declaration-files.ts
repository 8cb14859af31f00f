import { join, relative, sep } from 'node:path'
import { OR_EXCLUDE } from '../check/advice.ts'
import { CONFIG_FILE } from '../entry.ts'
import { MARKDOWN } from './ant-markdown.ts'
import { type Disk, isInside, Unreadable } from './disk.ts'
import { ignoreRules } from './gitignore.ts'

export interface Found {
  path: string
  /** Why it cannot be read, or looked into. */
  trouble?: string
}

export interface BundleFiles {
  /** Those that may hold declarations, the shallowest first. */
  declarations: Found[]
  /** Never read as declarations, though another tool would. */
  markdown: string[]
}

const DECLARATION = /\.(ya?ml|json)$/i

/**
 * The real paths of a bundle's files under `root`.
 * Hidden entries, the folders of other bundles and what the bundle's `exclude` names are left out.
 */
export function bundleFiles(
  disk: Disk,
  root: string,
  otherRoots: ReadonlySet<string>,
  exclude: readonly string[] = [],
): BundleFiles {
  const found = new Map<string, Found>()
  const markdown: string[] = []
  const folders = new Set([root])
  // In a .gitignore, `./scripts` would match nothing.
  const rules = ignoreRules(exclude.map((pattern) => pattern.replace(/^(!?)\.\//, '$1/')))
  const isExcluded = (path: string, isFolder: boolean): boolean =>
    exclude.length > 0 && rules.ignores(relative(root, path).normalize().replaceAll(sep, '/') + (isFolder ? '/' : ''))
  const attempt = (path: string, look: () => void): void => {
    try {
      look()
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      found.set(path, { path, trouble: `this ${error.message}, ${OR_EXCLUDE}` })
    }
  }
  const follow = (link: string): string => {
    if (!disk.stat(link)) throw new Unreadable('is a link to something that does not exist: mend it')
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
        if (isExcluded(listed, isFolder !== false)) continue
        if (entry.isFile() && MARKDOWN.test(name)) markdown.push(listed)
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
  return { declarations: [...found.values()], markdown }
}
