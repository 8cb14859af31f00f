import { mkdir, open, readdir, rm, rmdir } from 'node:fs/promises'
import { join, relative, resolve, sep } from 'node:path'
import { messageOf, UserError } from '../core/errors.ts'
import { Names } from './names.ts'

/** Adds YAML files to a folder of the project, never over one that is there, and can take them all back. */
export class NewFiles {
  readonly #dir: string
  readonly #folder: string
  readonly #made: string[] = []
  #madeFolder = false

  constructor(dir: string, folder: string) {
    this.#dir = dir
    this.#folder = resolve(dir, folder)
  }

  /** Gives its path in the project, which has a number if `stem` was taken. */
  async add(stem: string, text: string): Promise<string> {
    try {
      if (await mkdir(this.#folder, { recursive: true })) this.#madeFolder = true
      const stems = (await readdir(this.#folder)).map((name) => name.replace(/\.yaml$/i, ''))
      const path = join(this.#folder, `${new Names(stems).like(stem)}.yaml`)
      const file = await open(path, 'wx')
      this.#made.push(path)
      await file.writeFile(text).finally(() => file.close())
      return projectPath(this.#dir, path)
    } catch (error) {
      throw new UserError(`nothing was imported, since a file could not be written: ${messageOf(error)}`)
    }
  }

  async undo(): Promise<void> {
    for (const path of this.#made) await rm(path, { force: true })
    if (this.#madeFolder) await rmdir(this.#folder)
  }
}

/** As declarations and messages name a file. */
export function projectPath(dir: string, path: string): string {
  return relative(dir, resolve(dir, path)).replaceAll(sep, '/')
}
