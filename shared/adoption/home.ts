import { existsSync, realpathSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Catalog } from '../core/catalog.ts'
import type { BundleGrant, Config } from '../core/desired-state.ts'
import { InvalidFiles, UserError } from '../core/errors.ts'
import { suggest } from '../declared/nearest.ts'
import { type Project, readProject } from '../declared/working-tree.ts'

/** What a broken bundle declares is not known, so nothing can safely be added to the project. */
export async function validProject(dir: string, catalog: Catalog): Promise<Project> {
  const project = await readProject(dir, catalog)
  if (project.problems.length > 0) throw new InvalidFiles(project.problems)
  return project
}

/** The bundle that imported declarations go into: the one that is named, or the only one that `fits`. */
export function homeBundle(
  dir: string,
  { bundles }: Config,
  named: string | undefined,
  need: { what: string; fits(grant: BundleGrant): boolean },
): BundleGrant {
  if (named !== undefined && !bundles.has(named)) {
    throw new UserError(`there is no bundle ${named}: ${suggest(named, [...bundles.keys()])}`)
  }
  const format = named === undefined ? undefined : bundles.get(named)?.format
  if (format) throw new UserError(`bundle ${named} is read from the files of ${format}: import into one with no format`)
  const fitting = [...bundles.values()].filter(
    (grant) => !grant.format && grant.name === (named ?? grant.name) && need.fits(grant),
  )
  const [grant] = fitting
  if (!grant) {
    const who = named === undefined ? 'no bundle of our own declarations may' : `bundle ${named} may not`
    throw new UserError(`${who} use ${need.what}: add it to a bundle's targets in driftwarden.yaml`)
  }
  if (fitting.length > 1) {
    const names = fitting.map(({ name }) => name).join(', ')
    throw new UserError(`several bundles may use ${need.what} (${names}): say which with --bundle`)
  }

  const folderOf = ({ path }: BundleGrant): string =>
    existsSync(resolve(dir, path)) ? realpathSync(resolve(dir, path)) : resolve(dir, path)
  const twin = [...bundles.values()].find((other) => other !== grant && folderOf(other) === folderOf(grant))
  if (!twin) return grant
  throw new UserError(
    `bundle ${grant.name} shares its folder with ${twin.name}, which would declare the same things: import into a bundle with a folder of its own`,
  )
}
