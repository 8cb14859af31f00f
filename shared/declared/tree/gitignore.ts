import { dirname, join, relative, sep } from 'node:path'
import ignore, { type Ignore } from 'ignore'
import { LIMITS } from '../limits.ts'
import { about, type Disk, isInside } from './disk.ts'

const FILE = '.gitignore'
/** If this name is ignored, some rule ignores every file. */
const ANY_NAME = 'a name that no rule spells'

/** The rules of one `.gitignore`, and the way from its folder to the one that is being read. */
interface Layer {
  rules: Ignore
  prefix: string
}

/** Patterns in .gitignore's syntax. Case counts on every system, so that each machine reads the same files. */
export function ignoreRules(patterns: string | readonly string[] = []): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns)
}

/** What the `.gitignore` files in and above one folder say of its entries. Git is not run, so its index plays no part. */
export class Gitignore {
  readonly #disk: Disk
  readonly #folder: string
  /** The outermost first. */
  readonly #layers: readonly Layer[]

  private constructor(disk: Disk, folder: string, layers: readonly Layer[]) {
    this.#disk = disk
    this.#folder = folder
    this.#layers = layers
  }

  /**
   * Reads from the root of the git repository, or else from `project`. A folder that is ignored whole is generated,
   * and the rules that say so are not for picking among its files, so they are dropped.
   */
  static at(disk: Disk, folder: string, project: string, manifest = ANY_NAME): Gitignore {
    const ignoresAll = (rules: Gitignore): boolean => rules.ignores(manifest, false) && rules.ignores(ANY_NAME, false)
    const own = new Gitignore(disk, folder, layerIn(disk, folder))
    const top = repositoryOf(disk, folder) ?? (isInside(project, folder) ? project : folder)
    let rules: Gitignore | undefined = new Gitignore(disk, top, layerIn(disk, top))
    for (const name of relative(top, folder).split(sep).filter(Boolean)) {
      rules = rules?.ignores(name, true) ? undefined : rules?.enter(name)
    }
    return [rules, own].find((one) => one && !ignoresAll(one)) ?? new Gitignore(disk, folder, [])
  }

  /** The deepest file with a rule for the entry decides. */
  ignores(name: string, isFolder: boolean): boolean {
    const verdicts = this.#layers.map(({ rules, prefix }) =>
      rules.test(`${prefix}${name.normalize()}${isFolder ? '/' : ''}`),
    )
    return verdicts.findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false
  }

  /** The rules for the entries of a subfolder, taking it that the subfolder itself is not ignored. */
  enter(name: string): Gitignore {
    const folder = join(this.#folder, name)
    const inherited = this.#layers.map(({ rules, prefix: outer }) => {
      const prefix = `${outer}${name.normalize()}/`
      if (!rules.ignores(prefix)) return { rules, prefix }
      // A deeper file has overruled this one, which would otherwise go on ignoring all that is in the folder.
      return { rules: ignoreRules().add([rules, `!/${prefix.replace(/[^/]+/g, '*')}`]), prefix }
    })
    return new Gitignore(this.#disk, folder, [...inherited, ...layerIn(this.#disk, folder)])
  }
}

function layerIn(disk: Disk, folder: string): Layer[] {
  const path = join(folder, FILE)
  if (!disk.stat(path)?.isFile()) return []
  const bytes = about(`is under the rules of ${path}`, () => disk.read(path, LIMITS.textBytes))
  return [{ rules: ignoreRules(new TextDecoder().decode(bytes)), prefix: '' }]
}

function repositoryOf(disk: Disk, folder: string): string | undefined {
  if (disk.exists(join(folder, '.git'))) return folder
  return dirname(folder) === folder ? undefined : repositoryOf(disk, dirname(folder))
}
