import { addressOf, SECRET_KIND } from '../../core/address.ts'
import type { Catalog } from '../../core/catalog.ts'
import { type Fields, isFields } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import { fieldsWith, valueAt, withValue } from '../../core/field-path.ts'
import { checkBundle } from '../../declared/check/bundle.ts'
import { withSecrets } from '../../declared/credentials.ts'
import { CONFIG_FILE } from '../../declared/entry.ts'
import type { Project } from '../../declared/working-tree.ts'
import { type Links, withRefs } from '../links.ts'
import { Names } from '../names.ts'
import { restoreStyle } from './restore-style.ts'
import { Unsafe } from './splice.ts'

export interface Revising {
  project: Project
  catalog: Catalog
  resource: Resource
  /** What its declaration should mean: normalised, with ids and no secrets. */
  goal: Fields
  links: Links
  /** Addresses of secrets that only the ledger knows. */
  reserved: Iterable<string>
  /** Whether a declaration means the same as `goal`. */
  reaches(resource: Resource): boolean
}

/** A declaration as it is, and as it should be, each with its files and vars filled in. */
export function revise(revising: Revising): { before: Fields; after: Fields } {
  const { project, catalog, resource, goal, reaches } = revising
  const { kind, name, bundle } = resource
  const grant = project.projectConfig.grants.get(bundle)
  if (!grant) throw new Unsafe(`its bundle is not in ${CONFIG_FILE}`)
  const { entries = [] } = project.bundles.get(bundle)?.revision.contents() ?? {}
  const check = (document: unknown): ReturnType<typeof checkBundle> =>
    checkBundle({ entries: [{ file: resource.file, document }], problems: [] }, grant, project.projectConfig, catalog)
  const before = entries
    .filter(({ file, line }) => file === resource.file && line === resource.line)
    .map(({ document }) => document)
    .filter(isFields)
    .find((document) => check(document).declarations[0]?.address === resource.address)
  if (!before || !isFields(before.spec)) throw new Unsafe(`it could not be picked out in ${resource.file}`)

  const secrets = addressOf(bundle, SECRET_KIND, '')
  const taken = new Names([...project.desired.secrets.keys(), ...revising.reserved])
  const linked = withRefs(kind, withOwnSecrets(resource, goal), asWritten(revising, before.spec))
  const wanted = withSecrets(kind, name, linked, (wish) => taken.like(secrets + wish).slice(secrets.length)).spec
  const [fault] = check({ ...before, spec: wanted }).problems
  if (fault) throw new Unsafe(`what is live cannot be declared (${fault.message})`)

  const holds = (spec: unknown): boolean => {
    const revised = check({ ...before, spec }).declarations[0]?.resource
    return revised !== undefined && !kind.onlyAsserts?.(revised.spec) && reaches(revised)
  }
  return { before, after: { ...before, spec: restoreStyle(kind, wanted, before.spec, holds) } }
}

/** A secret stays with its own field. It does not follow a change of repository, which is a new item. */
function withOwnSecrets({ kind: { traits }, secrets }: Resource, goal: Fields): Fields {
  return secrets
    .filter(({ segments }) => isFields(valueAt(traits, goal, segments.slice(0, -1))))
    .reduce((spec, { segments, value }) => withValue(traits, spec, segments, value), goal)
}

/** Names each resource as the declaration does now, by id or by ref. No version is dropped, since it may be written. */
function asWritten({ resource: { kind, name }, links }: Revising, written: Fields): Links {
  const fields = fieldsWith(kind.traits, kind.normalise(written, name), (trait) => trait.ref)
  const lastPart = (ref: unknown): unknown => String(ref).split('/').at(-1)
  return (refKind, id) => {
    const given = fields.filter(({ trait }) => trait.ref === refKind).map(({ value }) => value)
    const link = given.includes(id) ? undefined : links(refKind, id)
    const same = given.filter(isFields).find(({ ref }) => lastPart(ref) === lastPart(link?.ref))
    return link && { ref: String(same?.ref ?? link.ref) }
  }
}
