import { existsSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'
import picomatch from 'picomatch'
import { LIMITS } from '../limits.ts'
import type { Disk } from '../tree/disk.ts'
import { isInside, textIn, Unreadable } from '../tree/disk.ts'

const GLOB = /[*?[]/

/** The files that a lock may lead to. Whoever can edit the lock must not be able to have any other file read. */
export class AntFiles {
  readonly disk: Disk
  readonly #root: string

  /** The root is the git checkout that holds the lock, since a key may start with `../`, or else the project. */
  constructor(disk: Disk, lockFolder: string, project: string) {
    this.disk = disk
    let top = lockFolder
    while (!existsSync(join(top, '.git')) && dirname(top) !== top) top = dirname(top)
    this.#root = existsSync(join(top, '.git')) ? top : isInside(project, lockFolder) ? project : lockFolder
  }

  mayRead(path: string): boolean {
    const real = this.disk.stat(path) ? this.disk.real(path) : path
    return isInside(this.#root, real) && !relative(this.#root, real).split(sep).includes('.driftwarden')
  }

  text(path: string): string {
    if (!this.mayRead(path)) throw new Unreadable('is outside the repository, so it is not read: move it inside')
    return textIn(this.disk.read(path, LIMITS.textBytes))
  }

  /** What a path or a glob names, in sorted order. As in ant, `**` is no more than `*`. */
  expand(folder: string, pattern: string): string[] {
    const steps = pattern.replaceAll('\\', '/').split('/')
    const paths = steps.reduce((parents, step) => parents.flatMap((parent) => this.#children(parent, step)), [folder])
    return paths.filter((path) => this.disk.stat(path)).sort()
  }

  #children(parent: string, step: string): string[] {
    if (!GLOB.test(step)) return [join(parent, step)]
    if (!this.disk.stat(parent)?.isDirectory() || !this.mayRead(parent)) return []
    const matches = picomatch(step, { dot: true, nobrace: true, noextglob: true, nonegate: true })
    return this.disk.list(parent).flatMap(({ name }) => (matches(name) ? join(parent, name) : []))
  }
}
