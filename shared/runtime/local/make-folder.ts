import { mkdir } from 'node:fs/promises'
import { dirname } from 'node:path'
import { unless } from './file-errors.ts'

/** With its parents. Node's own `recursive` reports a full or read-only disk as ENOENT, which hides the cause. */
export async function makeFolder(path: string, mode = 0o777): Promise<void> {
  try {
    await mkdir(path, mode).catch(unless('EEXIST'))
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT' || dirname(path) === path) throw error
    await makeFolder(dirname(path), mode)
    await mkdir(path, mode).catch(unless('EEXIST'))
  }
}
