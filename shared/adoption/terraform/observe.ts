import type { Catalog } from '../../core/catalog.ts'
import type { Fields } from '../../core/data.ts'
import { formatPath } from '../../core/field-path.ts'
import type { Kind } from '../../core/kind.ts'
import { maskTokens } from '../../core/mask.ts'
import { someOf } from '../../core/text.ts'
import { fieldsHolding, withhold } from '../../declared/credentials.ts'
import type { ResourceType, Translation } from '../../declared/terraform/resources.ts'
import type { Instance } from '../../declared/terraform/state.ts'
import { SENSITIVE } from '../../declared/terraform/state.ts'
import type { Candidate, Skipped } from '../candidate.ts'
import { spellingOf, withSecrets } from '../draft.ts'

export interface Placed extends Instance, ResourceType {
  target: string
}

/** A resource of a state as something to observe, held to the attributes that Terraform last saw. */
export function observed(placed: Placed, catalog: Catalog): Candidate | Skipped {
  const { address, attributes, target } = placed
  const label = maskTokens(address)
  const skip = (reason: string): Skipped => ({ what: label, reason })
  const kind = catalog.kinds.get(placed.kind)
  if (!kind) return skip(`this Driftwarden has no kind ${placed.kind}`)
  if (attributes.archived_at) return skip('it is archived')
  try {
    const name = nameOf(placed)
    const translation = placed.translate(attributes)
    const id = translation.id ?? attributes.id
    if (typeof id !== 'string') return skip('the state has no id for it')
    if (id.includes(SENSITIVE)) return skip('what identifies it is marked sensitive')
    const safe = withoutSensitive(catalog, kind, name, translation)
    if (!safe) return skip('it cannot be declared without a value that is marked sensitive')
    const { spec, hidden } = safe
    const ignore = [...(translation.unstated ?? []), ...hidden].filter((path) => !path.includes(SENSITIVE))
    const notes = hidden.length > 0 ? [`Marked sensitive, so neither copied nor watched: ${someOf(hidden, 10)}.`] : []
    return { kind, target, id, name, label, spec, ignore, notes, byId: true, observe: true }
  } catch {
    // The cause may quote an attribute.
    return skip('its attributes are not as this provider is known to write them')
  }
}

/** From its address, which outlasts a change of its live name or id: `team-ci-eu` for `module.team.TYPE.ci["eu"]`. */
function nameOf({ address, type }: Placed): string {
  const words = address.replace(`${type}.`, '').replace(/(?<=^|\.)module\./g, '')
  return (words.match(/[\p{L}\p{M}\p{N}_-]+/gu) ?? []).join('-')
}

/** Leaves out just the sensitive values where the schema allows that, and otherwise the fields that hold them. */
function withoutSensitive(
  catalog: Catalog,
  kind: Kind,
  name: string,
  { spec: given }: Translation,
): { spec: Fields; hidden: string[] } | undefined {
  const written: Fields = JSON.parse(JSON.stringify(given))
  const tainted = Object.keys(written).filter((key) => JSON.stringify(written[key]).includes(SENSITIVE))
  if (tainted.length === 0) return { spec: kind.normalise(written, name), hidden: [] }

  const complete = withSecrets(spellingOf(catalog, kind, name), written, () => 'any').spec
  const faulty = new Set(kind.schema.safeParse(complete).error?.issues.map(({ path }) => path[0]))
  const dropped = tainted.filter((key) => faulty.has(key))
  const without = (spec: Fields): Fields =>
    Object.fromEntries(Object.entries(spec).filter(([key]) => !dropped.includes(key)))
  if (!kind.schema.safeParse(without(complete)).success) return undefined

  const normal = kind.normalise(without(written), name)
  const places = fieldsHolding(kind.traits, normal, (text) => text.includes(SENSITIVE))
  const spec = places.reduceRight((kept, steps) => withhold(kind, kept, steps), normal)
  return { spec, hidden: [...dropped, ...places.map(formatPath)] }
}
