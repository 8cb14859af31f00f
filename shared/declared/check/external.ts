import type { Fields } from '../../core/data.ts'
import { digest } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { External } from '../../core/external.ts'
import { fieldsWith, withValue } from '../../core/field-path.ts'
import type { Kind } from '../../core/kind.ts'
import { nodeOf } from '../../core/schema-node.ts'
import type { Provenance } from '../entry.ts'
import type { Declaration } from './declaration.ts'
import { Refusal } from './declaration.ts'
import { commonFields, type ResourceInput, resourceClaims } from './resource.ts'

/**
 * A declaration that was read from another tool's files. It is never written, so it takes no secret and no folder, and
 * it may name any resource by its id without a grant.
 */
export function checkExternal(input: ResourceInput): Declaration {
  const { entry, document, scope, kind } = input
  const { name, id } = document
  const { name: bundle, format: tool } = scope.grant
  if (!entry.provenance || !tool || id === undefined) {
    throw new Refusal([], `bundle ${bundle} has format: ${tool}, and this was not read from such files: push it again`)
  }
  const { label, version, unapplied, applied, asApplied } = entry.provenance
  const node = nodeOf(kind.schema)
  const normalise = (written: Fields): Fields => withoutSecrets(kind, kind.normalise(written, name))

  function asLastApplied({ unstated, basis }: Provenance): Pick<External, 'unstated' | 'basis'> & { spec: Fields } {
    if (!unapplied) return { spec: normalise(document.spec), unstated, basis }
    if (asApplied && node.accepts(asApplied.spec)) return { ...asApplied, spec: normalise(asApplied.spec as Fields) }
    // The file was edited before it was ever read, so all that is known of the resource is what is first seen.
    return { spec: {}, unstated: node.keys, basis: applied }
  }

  const { spec, ...held } = asLastApplied(entry.provenance)
  const edited = unapplied === 'edited' ? normalise(document.spec) : undefined
  const resource: Resource = {
    ...commonFields(input),
    spec,
    hash: digest(spec),
    refs: fieldsWith(kind.traits, spec, ({ ref }) => ref).flatMap((field) =>
      typeof field.value === 'string' ? { ...field, id: field.value } : [],
    ),
    secrets: [],
    dependsOn: [],
    external: { tool, label, version, ...held, unapplied: unapplied && { edited } },
  }
  return { address: resource.address, bundle, entry, resource, claims: resourceClaims(resource), references: [] }
}

function withoutSecrets({ traits }: Kind, spec: Fields): Fields {
  return fieldsWith(traits, spec, ({ secret }) => secret).reduce(
    (rest, { segments }) => withValue(traits, rest, segments, undefined),
    spec,
  )
}
