import { existsSync, readdirSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'
import { LOCK_FILE } from '../../declared/ant/lock.ts'

const DEEPEST = 3

/**
 * The nearest folder that holds an `ant apply` lock, as a path from `dir`: that one or one beneath it, or else one
 * above it in the same git checkout, where ant would look.
 */
export function findAntProject(dir: string): string | undefined {
  const found = [...foldersBeneath(dir), ...foldersAbove(dir)].find((folder) => existsSync(join(folder, LOCK_FILE)))
  return found && (relative(dir, found).replaceAll(sep, '/') || '.')
}

/** The shallowest first. */
function foldersBeneath(dir: string): string[] {
  const levels = [[dir]]
  while (levels.length <= DEEPEST) levels.push((levels.at(-1) ?? []).flatMap(foldersIn))
  return levels.flat()
}

function foldersIn(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() && !entry.name.startsWith('.') && entry.name !== 'node_modules')
      .map(({ name }) => join(folder, name))
      .sort()
  } catch {
    // A folder that is not there yet, or may not be read, holds no lock that could be used.
    return []
  }
}

function foldersAbove(dir: string): string[] {
  const above: string[] = []
  for (let folder = dir; !existsSync(join(folder, '.git')); folder = dirname(folder)) {
    if (dirname(folder) === folder) return []
    above.push(dirname(folder))
  }
  return above
}
