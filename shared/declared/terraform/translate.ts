import type { Catalog } from '../../core/catalog.ts'
import type { Fields } from '../../core/data.ts'
import { omit } from '../../core/data.ts'
import { formatPath, valueAt } from '../../core/field-path.ts'
import type { Kind } from '../../core/kind.ts'
import { isCredential, maskCredentials, maskTokens } from '../../core/mask.ts'
import { fieldsHolding, withhold, withSecrets } from '../credentials.ts'
import { resourceTypeOf } from './resources.ts'
import { type Instance, SENSITIVE } from './state.ts'

/** A resource as Terraform last saw it. It is not checked against its kind's schema, which may yet refuse it. */
export interface Translated {
  kind: Kind
  id: string
  /** For its declaration. Another resource may have the same, and it may be too long or start with `_` or `-`. */
  name: string
  /** Its address in Terraform, fit to be shown. */
  label: string
  /** Normalised. It names no secret for its write-only fields, and holds no credential and no sensitive value. */
  spec: Fields
  /** Paths, as `ignore` takes them, that the provider cannot express. What `spec` has there is only a default. */
  unstated: string[]
  /** Paths that were left out, or masked where they are required, and so must not be compared. */
  sensitive: string[]
  /** Those of `sensitive` that Terraform has not marked, and that hold what looks like a credential. */
  unmarked: string[]
  /** The id of a skill's latest version, where the state has it. */
  version?: string
}

export interface Untranslated {
  label: string
  type: string
  reason: string
  /** Whether we watch this type of this provider, so that the fault is with this one resource. */
  known: boolean
}

/** An unmarked credential is masked where the live side is masked too. Otherwise its whole field is withheld. */
export function translate(
  instance: Instance,
  catalog: Catalog,
  credentials: 'mask' | 'withhold' = 'withhold',
): Translated | Untranslated {
  const { address, type, attributes } = instance
  const label = maskTokens(address)
  const resourceType = resourceTypeOf(instance)
  if ('reason' in resourceType) return { label, type, reason: resourceType.reason, known: false }
  const skip = (reason: string): Untranslated => ({ label, type, reason, known: true })
  const kind = catalog.kinds.get(resourceType.kind)
  if (!kind) return skip(`this Driftwarden has no kind ${resourceType.kind}`)
  if (attributes.archived_at) return skip('it is archived')
  try {
    const name = nameOf(label, type)
    const { id = attributes.id, spec: given, unstated = [], version } = resourceType.translate(attributes)
    if (typeof id !== 'string' || id === '') return skip('the state has no id for it')
    if (id.includes(SENSITIVE)) return skip('what identifies it is marked sensitive')
    const written: Fields = JSON.parse(JSON.stringify(given))
    const dropped = fieldsToDrop(kind, name, written)
    if (!dropped) return skip('it cannot be declared without a value that is marked sensitive')
    const masks = credentials === 'mask'
    const normal = kind.normalise(omit(written, dropped), name)
    // A key cannot be masked.
    const places = fieldsHolding(
      kind.traits,
      normal,
      masks ? (text, key) => (key ? isMarked(text) : isUnfit(text)) : isUnfit,
    )
    const kept = places.reduceRight((spec, segments) => withhold(kind, spec, segments), normal)
    const unmarked = places.filter((segments) => !isMarked(JSON.stringify(valueAt(kind.traits, normal, segments))))
    return {
      ...{ kind, id, name, label },
      spec: masks ? (maskCredentials(kept) as Fields) : kept,
      unstated: unstated.filter((path) => !isUnfit(path)),
      sensitive: [...dropped, ...places.map(formatPath)],
      unmarked: unmarked.map(formatPath),
      ...(version && !isMarked(version) && { version }),
    }
  } catch {
    // The cause may quote an attribute.
    return skip('its attributes are not as this provider is known to write them')
  }
}

/** From its address, which outlasts a change of its live name or id: `team-ci-eu` for `module.team.TYPE.ci["eu"]`. */
function nameOf(address: string, type: string): string {
  const words = address.replace(`${type}.`, '').replace(/(?<=^|\.)module\./g, '')
  return (words.match(/[\p{L}\p{M}\p{N}_-]+/gu) ?? []).join('-')
}

function isMarked(text: string): boolean {
  return text.includes(SENSITIVE)
}

function isUnfit(text: string, key?: string): boolean {
  return isMarked(text) || isCredential(text, key)
}

/**
 * The top-level fields that must go whole: those in which the schema refuses the stand-in for a sensitive value, and
 * those that are not valid without them, as `mcp_servers` without `tools`. Undefined if one of them is required.
 */
function fieldsToDrop(kind: Kind, name: string, written: Fields): string[] | undefined {
  const tainted = Object.keys(written).filter((key) => isMarked(JSON.stringify(written[key])))
  if (tainted.length === 0) return []
  const complete = withSecrets(kind, name, written, () => 'any').spec
  const faultyWithout = (keys: string[]): string[] => [
    ...new Set(kind.schema.safeParse(omit(complete, keys)).error?.issues.map(({ path }) => String(path[0]))),
  ]
  const faulty = faultyWithout([])
  const refused = tainted.filter((key) => faulty.includes(key))
  const dropped = [...refused, ...faultyWithout(refused).filter((key) => !faulty.includes(key))]
  return faultyWithout(dropped).some((key) => dropped.includes(key)) ? undefined : dropped
}
