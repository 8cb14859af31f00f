import { mkdir, open, readdir, rm, rmdir } from 'node:fs/promises'
import { join, relative, resolve, sep } from 'node:path'
import { messageOf, UserError } from '../core/errors.ts'
import { Names } from './names.ts'

/** Adds files to folders of the project, never over one that is there, and can take them all back. */
export class NewFiles {
  readonly #dir: string
  readonly #stems = new Map<string, Names>()
  readonly #madeFiles: string[] = []
  readonly #madeFolders: string[] = []

  constructor(dir: string) {
    this.#dir = dir
  }

  /** Adds `STEM.yaml`, and gives its path in the project, which has a number if `stem` was taken. */
  async add(folder: string, stem: string, text: string): Promise<string> {
    return this.write(folder, `${await this.reserve(folder, stem)}.yaml`, text)
  }

  /** `stem`, or it with a number, such that the folder has no `STEM.yaml` and no `STEM.*.md`. */
  async reserve(folder: string, stem: string): Promise<string> {
    const names = this.#stems.get(folder) ?? (await this.#open(resolve(this.#dir, folder)).catch(refuse))
    this.#stems.set(folder, names)
    return names.like(stem)
  }

  /** For a name that starts with a reserved stem. Gives its path in the project. */
  async write(folder: string, name: string, text: string): Promise<string> {
    const path = join(resolve(this.#dir, folder), name)
    const file = await open(path, 'wx').catch(refuse)
    this.#madeFiles.push(path)
    await file
      .writeFile(text)
      .finally(() => file.close())
      .catch(refuse)
    return projectPath(this.#dir, path)
  }

  async undo(): Promise<void> {
    for (const path of this.#madeFiles) await rm(path, { force: true })
    for (const folder of this.#madeFolders.toReversed()) await rmdir(folder)
  }

  async #open(folder: string): Promise<Names> {
    if (await mkdir(folder, { recursive: true })) this.#madeFolders.push(folder)
    const files = await readdir(folder)
    return new Names(files.flatMap((name) => /^(.*)\.(?:yaml|[^.]+\.md)$/i.exec(name)?.[1] ?? []))
  }
}

function refuse(error: unknown): never {
  throw new UserError(`nothing was imported, since a file could not be written: ${messageOf(error)}`)
}

/** As declarations and messages name a file. */
export function projectPath(dir: string, path: string): string {
  return relative(dir, resolve(dir, path)).replaceAll(sep, '/')
}
