import { addressOf, resourceName } from '../../core/address.ts'
import { digest, type Fields, isEmpty, isFields, mapValues } from '../../core/data.ts'
import type { RefField, Resource, SecretField } from '../../core/desired-state.ts'
import { type Field, fieldsWith, withValue } from '../../core/field-path.ts'
import type { Kind } from '../../core/kind.ts'
import type { FolderRef } from '../../core/placeholder.ts'
import type { Policy } from '../../core/policy.ts'
import { rotationSettings } from '../../core/rotation-settings.ts'
import type { Trait } from '../../core/trait.ts'
import type { Entry, Path } from '../entry.ts'
import { suggest } from '../nearest.ts'
import type { FolderHashes } from '../stored/folder.ts'
import { without } from './config.ts'
import type { Hold } from './member.ts'
import { addressHolds, type Member, Refusal, type Scope, type Want } from './member.ts'
import type { DeclarationDocument } from './schemas.ts'
import { declaredSecret, secretHolds, secretWant } from './secret.ts'

/** A resource's kind, and where it goes. */
export interface Placement {
  kind: Kind
  target: string
  policy: Policy
}

export function targetOf(kind: Kind, named: string | undefined, { rules, grant }: Scope): string {
  const { targets } = rules.config
  const platform = kind.name.slice(0, kind.name.indexOf('.'))
  const usable = grant.targets.filter((name) => targets.get(name)?.platform.name === platform)
  const chosen = named ?? (usable.length === 1 ? usable[0] : undefined)
  if (chosen !== undefined && usable.includes(chosen)) {
    if (targets.get(chosen)?.kinds.includes(kind)) return chosen
    throw new Refusal(['kind'], `${chosen} does not read this kind: have it added to targets.${chosen}.kinds`)
  }

  const refusal = (message: string): Refusal => new Refusal(['target'], message)
  const addOne = `bundle ${grant.name} needs a ${platform} target in driftwarden.yaml`
  if (named === undefined) throw refusal(usable.length ? `say which one: ${usable.join(' or ')}` : addOne)
  const actual = targets.get(named)?.platform.name
  if (actual === undefined) throw refusal(`there is no target ${named}: ${suggest(named, usable, addOne)}`)
  if (actual !== platform) throw refusal(`${named} is a ${actual} target: ${suggest('', usable, addOne)}`)
  throw refusal(`bundle ${grant.name} may not use ${named}: have it added to bundles.${grant.name}.targets`)
}

export function resourceMember(
  entry: Entry,
  document: DeclarationDocument,
  placement: Placement,
  scope: Scope,
): Member {
  const { kind, target, policy } = placement
  const { name, id, moved_from: former } = document
  const { name: bundle } = scope.grant
  const address = addressOf(target, kind.name, name)
  const normal = kind.normalise(document.spec, name)
  const {
    spec: addressed,
    fields,
    wants,
  } = withAddresses(kind.issuer ? without(normal, rotationSettings.shape) : normal, placement)
  checkRole(kind, addressed, scope)

  const refs: RefField[] = []
  const secrets: SecretField[] = []
  let folder: Resource['folder']
  for (const field of fields) {
    const { value, trait } = field
    if (trait.ref && typeof value === 'string') {
      refs.push({ ...field, id: value })
      wants.push({ by: 'id', key: idKey(target, trait.ref, value), path: pathOf(field) })
    }
    if (!isFields(value)) continue
    if (trait.ref && typeof value.ref === 'string') refs.push({ address: value.ref, ...field })
    if (trait.folder) folder = { ...field, ...folderHashes(field, value) }
    if (trait.secret && typeof value.secret === 'string') {
      const want = secretWant(bundle, value.secret, pathOf(field))
      secrets.push({ address: want.key, ...field, ...(typeof value.key === 'string' && { key: value.key }) })
      wants.push(want)
    }
  }

  // They differ between checkouts, and the spec's hash must not.
  const spec = folder ? withValue(kind.traits, addressed, [...folder.segments, 'aliases'], undefined) : addressed
  const resource: Resource = {
    address,
    name,
    bundle,
    policy,
    movedFrom: former === undefined ? undefined : addressOf(target, kind.name, former),
    file: entry.file,
    line: entry.line,
    target,
    kind,
    id,
    spec,
    hash: digest(spec),
    refs,
    secrets,
    folder,
    dependsOn: [...new Set(refs.flatMap((field) => field.address ?? []))],
  }

  const holds = resourceHolds(resource)
  for (const mention of kind.mentions?.(spec) ?? []) {
    wants.push({ by: 'mention', key: nameKey(target, mention), path: ['spec'] })
  }
  if (!kind.issuer) return { address, bundle, entry, resource, holds, wants }

  const origin = { kind: kind.name, target, settings: spec }
  const secret = { ...declaredSecret(entry, document, policy, scope.grant), owner: address, origin }
  return { address, bundle, entry, resource, secret, holds: [...holds, ...secretHolds(secret)], wants }
}

export function resourceHolds(resource: Resource): Hold[] {
  const { target, kind, id, spec } = resource
  const holds = addressHolds(resource)
  if (id !== undefined) holds.push({ key: idKey(target, kind.name, id), path: ['id'] })
  for (const claim of kind.claims?.(spec) ?? []) {
    holds.push({ key: nameKey(target, claim.name), path: ['spec'], shared: claim.shared })
  }
  return holds
}

/** Rewrites each `{ ref }` to hold a whole address. */
function withAddresses(written: Fields, { kind, target }: Placement): { spec: Fields; fields: Field[]; wants: Want[] } {
  const fields = placeholdersIn(written, kind)
  const rewritten = new Map<unknown, Fields>()
  const wants: Want[] = []
  for (const field of fields) {
    const { value, trait } = field
    if (!trait.ref || !isFields(value) || typeof value.ref !== 'string') continue
    const [name, bundle, ...rest] = value.ref.split('/').reverse()
    if (name === undefined || rest.length > 0 || !resourceName.safeParse(name).success) {
      throw new Refusal(pathOf(field), 'write { ref: NAME }, or { ref: BUNDLE/NAME } for one in another bundle')
    }
    const key = addressOf(target, trait.ref, name)
    rewritten.set(value, { ref: key })
    wants.push({ by: 'ref', key, path: pathOf(field), bundle })
  }
  if (rewritten.size === 0) return { spec: written, fields, wants }

  const copy = (value: unknown): unknown =>
    rewritten.get(value) ?? (Array.isArray(value) ? value.map(copy) : isFields(value) ? mapValues(value, copy) : value)
  const spec = mapValues(written, copy)
  // The key of a list item may be made from its ref, so the fields are found anew.
  return { spec, fields: placeholdersIn(spec, kind), wants }
}

// The top-level fields of each kind under which a placeholder can stand.
const tops = new WeakMap<Kind, string[]>()

/** Most specs have none, and a read at a few top-level fields tells so far sooner than a search. */
function placeholdersIn(spec: Fields, kind: Kind): Field[] {
  const names =
    tops.get(kind) ??
    Object.entries(kind.traits).flatMap(([pattern, trait]) => (isPlaceholder(trait) ? pattern.split(/[.[]/, 1) : []))
  tops.set(kind, names)
  return names.every((name) => isEmpty(spec[name])) ? [] : fieldsWith(kind.traits, spec, isPlaceholder)
}

function isPlaceholder(trait: Trait): unknown {
  return trait.ref ?? trait.secret ?? trait.folder
}

function checkRole(kind: Kind, spec: Fields, { grant }: Scope): void {
  const roles = grant.limits.halos_roles
  if (kind.name !== 'halos.token' || !roles || roles.includes(String(spec.role))) return
  const limit = `bundle ${grant.name} is limited to halos_roles: [${roles.join(', ')}]`
  throw new Refusal(['spec', 'role'], `${limit}; use one of those, or have its limits raised`)
}

function folderHashes(field: Field, { hash, aliases = [] }: Partial<FolderRef>): FolderHashes {
  if (typeof hash === 'string' && /^[0-9a-f]{64}$/.test(hash)) return { hash, aliases }
  throw new Refusal(pathOf(field), 'the folder has no valid hash: publish the bundle with `driftwarden push`')
}

function pathOf({ segments }: Field): Path {
  // An item of a keyed list has no index that is the file's, so the path ends at the list.
  const keyed = segments.findIndex((segment) => typeof segment !== 'string' && !/^\d+$/.test(segment.item))
  const known = keyed < 0 ? segments : segments.slice(0, keyed)
  return ['spec', ...known.map((segment) => (typeof segment === 'string' ? segment : Number(segment.item)))]
}

function idKey(target: string, kind: string, id: string): string {
  return `the ${kind} with id ${id} on ${target}`
}

function nameKey(target: string, name: string): string {
  return `"${name}" on ${target}`
}
