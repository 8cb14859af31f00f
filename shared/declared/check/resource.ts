import { addressOf, resourceName } from '../../core/address.ts'
import { digest, type Fields, isFields, omit } from '../../core/data.ts'
import type { RefField, Resource, SecretField } from '../../core/desired-state.ts'
import { type Field, fieldsWith, withValue } from '../../core/field-path.ts'
import type { Kind } from '../../core/kind.ts'
import type { FolderRef } from '../../core/placeholder.ts'
import type { Path } from '../entry.ts'
import { suggest } from '../nearest.ts'
import type { FolderHashes } from '../stored/folder.ts'
import type { KeyClaim } from './declaration.ts'
import { addressClaims, type Declaration, type Input, type Reference, Refusal, type Scope } from './declaration.ts'
import { ownsSecret, secretKeysOf } from './owned-secret.ts'
import { declaredSecret, secretClaims, secretReference } from './secret.ts'

export type ResourceInput = Input & { kind: Kind; target: string }

/** The one target that the declaration can mean. A bundle reaches no target that it was not granted. */
export function targetOf(kind: Kind, named: string | undefined, { projectConfig, grant }: Scope): string {
  const { targets } = projectConfig.config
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

export function checkResource(input: ResourceInput): Declaration {
  const { entry, document, scope, kind, target } = input
  const { name, moved_from: former } = document
  const { name: bundle } = scope.grant
  const normal = omit(kind.normalise(document.spec, name), secretKeysOf(kind))
  const { spec: addressed, references } = withAddresses(normal, kind, target)
  const exceeded = kind.exceededLimit?.(addressed, scope.grant.limits)
  if (exceeded) {
    const message = `bundle ${bundle} is limited to ${exceeded.limit}; use one of those, or have its limits raised`
    throw new Refusal(['spec', exceeded.field], message)
  }

  const refs: RefField[] = []
  const secrets: SecretField[] = []
  let folder: Resource['folder']
  for (const field of fieldsWith(kind.traits, addressed, ({ ref, secret, folder }) => ref ?? secret ?? folder)) {
    const { value, trait } = field
    if (trait.ref && typeof value === 'string') {
      refs.push({ ...field, id: value })
      references.push({ by: 'id', key: idKey(target, trait.ref, value), path: pathOf(field) })
    }
    if (!isFields(value)) continue
    if (trait.ref && typeof value.ref === 'string') refs.push({ address: value.ref, ...field })
    if (trait.folder) folder = { ...field, ...folderHashes(field, value) }
    if (trait.secret && typeof value.secret === 'string') {
      const reference = secretReference(bundle, value.secret, pathOf(field))
      secrets.push({ address: reference.key, ...field, ...(typeof value.key === 'string' && { key: value.key }) })
      references.push(reference)
    }
  }

  // A folder's aliases differ between checkouts, and the spec's hash must not.
  const spec = folder ? withValue(kind.traits, addressed, [...folder.segments, 'aliases'], undefined) : addressed
  const resource: Resource = {
    movedFrom: former === undefined ? undefined : addressOf(target, kind.name, former),
    spec,
    hash: digest(spec),
    refs,
    secrets,
    folder,
    dependsOn: [...new Set(refs.flatMap((field) => field.address ?? []))],
    // Last, since V8 gives each object that adds keys after a spread a hidden class of its own, of about 1 KB.
    ...commonFields(input),
  }

  const { address } = resource
  const claims = resourceClaims(resource)
  for (const mention of kind.mentions?.(spec) ?? []) {
    references.push({ by: 'mention', key: nameKey(target, mention), path: ['spec'] })
  }
  if (!ownsSecret(kind)) return { address, bundle, entry, resource, claims, references }

  const origin = { kind: kind.name, target, settings: spec }
  const secret = { ...declaredSecret(input), owner: address, origin }
  return { address, bundle, entry, resource, secret, claims: [...claims, ...secretClaims(secret)], references }
}

/** What a resource has whether we declare it or another tool does. */
export function commonFields({ entry: { file, line }, document, kind, target, policy, scope }: ResourceInput) {
  const { name, id, policy: ownPolicy } = document
  return {
    address: addressOf(target, kind.name, name),
    name,
    bundle: scope.grant.name,
    policy,
    ownPolicy,
    file,
    line,
    target,
    kind,
    id,
  }
}

export function resourceClaims(resource: Resource): KeyClaim[] {
  const { target, kind, id, spec } = resource
  const claims = addressClaims(resource)
  if (id !== undefined) claims.push({ key: idKey(target, kind.name, id), path: ['id'] })
  for (const claim of kind.claims?.(spec) ?? []) {
    claims.push({ key: nameKey(target, claim.name), path: ['spec'], shared: claim.shared })
  }
  return claims
}

/** Rewrites each `{ ref }` to hold a whole address. */
function withAddresses(written: Fields, { traits }: Kind, target: string): { spec: Fields; references: Reference[] } {
  const refs = fieldsWith(traits, written, ({ ref }) => ref).flatMap((field) => {
    const { segments, value, trait } = field
    if (!trait.ref || !isFields(value) || typeof value.ref !== 'string') return []
    const [name, bundle, ...rest] = value.ref.split('/').reverse()
    if (name === undefined || rest.length > 0 || !resourceName.safeParse(name).success) {
      throw new Refusal(pathOf(field), 'write { ref: NAME }, or { ref: BUNDLE/NAME } for one in another bundle')
    }
    const reference: Reference = { by: 'ref', key: addressOf(target, trait.ref, name), path: pathOf(field), bundle }
    return { segments, reference }
  })
  // From the last, since a list may be keyed by these refs, and numbers the repeats of one.
  let spec = written
  for (const { segments, reference } of refs.toReversed())
    spec = withValue(traits, spec, segments, { ref: reference.key })
  return { spec, references: refs.map(({ reference }) => reference) }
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
