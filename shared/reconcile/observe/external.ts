import type { Fields } from '../../core/data.ts'
import { digest, groupBy, isEmpty, own } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { External } from '../../core/external.ts'
import { valueAt, withValue } from '../../core/field-path.ts'
import type { Live } from '../../core/kind.ts'
import { maskCredentials } from '../../core/mask.ts'
import type { Difference } from '../../core/trait.ts'
import { compare } from '../../drift/compare.ts'
import { isIgnored } from '../../drift/ignore.ts'
import type { Binding } from '../../ledger/binding.ts'

// Comparing a resource that another tool owns. Its spec is stored masked, so the live side is masked too.

type FirstSeen = NonNullable<Binding['firstSeen']>

/** Stands beside the fields of a spec, so that a version is compared, shown and held like any of them. */
const VERSION = 'version'

interface Comparison {
  resource: Resource
  external: External
  expected: Fields
  binding: Binding | undefined
  live: Live
}

/** The differences from what the tool applied, and from the first sight of what it says nothing of. */
export function compareExternal(comparison: Comparison): Difference[] {
  const { resource, external, live } = comparison
  const { traits } = resource.kind
  const known = stillKnown(comparison)
  // With neither what was applied nor an untouched version to go by, the edited file is the nearest thing.
  if (isEmpty(resource.spec) && isEmpty(known) && hasMoved(external, live)) {
    return compare(traits, { ...external.unapplied?.edited, [VERSION]: external.version }, liveSide(external, live))
  }
  const expected = Object.values(known)
    .flatMap(({ values }) => values)
    .reduce((spec, { segments, value }) => withValue(traits, spec, segments, value), declaredSide(comparison))
  return compare(traits, expected, liveSide(external, live)).filter(
    (difference) => Object.hasOwn(known, topOf(difference)) || !isUnstated(resource, difference),
  )
}

/** Adds the unstated values that have not been seen before. A field that has drifted is not taken as it is now. */
export function firstSeenIn(comparison: Comparison): Binding['firstSeen'] {
  const { resource, external, live } = comparison
  const firstSeen = { ...stillKnown(comparison) }
  if (hasMoved(external, live)) return isEmpty(firstSeen) ? undefined : firstSeen
  const seen = liveSide(external, live)
  const byField = groupBy(everyDifference(resource, declaredSide(comparison), seen), topOf)
  for (const field of unstatedFields(external)) {
    const differences = byField.get(field) ?? []
    if (Object.hasOwn(firstSeen, field) || !differences.every((one) => isUnstated(resource, one))) continue
    const isWhole = external.unstated.includes(field) && differences.length > 0
    const values = isWhole
      ? [{ segments: [field], value: seen[field] }]
      : differences.map(({ segments, live }) => ({ segments, value: live }))
    firstSeen[field] = { basis: basisOf(comparison, field), values }
  }
  return isEmpty(firstSeen) ? undefined : firstSeen
}

/** What an edited file would change, beyond what the tool leaves as it is. */
export function pendingChanges({ kind: { traits }, policy }: Resource, edited: Fields, live: Live): Difference[] {
  return compare(traits, edited, maskCredentials(live.spec) as Fields).filter(
    ({ segments }) => !isIgnored(policy.ignore, traits, segments),
  )
}

/** Hashes of the live values at some places. One that is the same once the drift has gone was taken in, not put back. */
export function liveHashes(
  { resource, external, live }: Comparison,
  places: readonly Pick<Difference, 'segments'>[],
): NonNullable<Binding['differing']> {
  const seen = liveSide(external, live)
  return places.map(({ segments }) => ({ segments, value: digest(valueAt(resource.kind.traits, seen, segments)) }))
}

export function isUnstated({ kind, external }: Resource, { segments }: Pick<Difference, 'segments'>): boolean {
  return external !== undefined && isIgnored(external.unstated, kind.traits, segments)
}

/** With the unstated values that a comparison passes over because the platform picks them, such as a pin. */
function everyDifference(resource: Resource, declared: Fields, seen: Fields): Difference[] {
  const { traits } = resource.kind
  const picked = compare(traits, seen, declared)
    .filter((difference) => isUnstated(resource, difference))
    .map((reversed) => ({ ...reversed, declared: reversed.live, live: reversed.declared }))
  return [...new Map([...picked, ...compare(traits, declared, seen)].map((one) => [one.path, one])).values()]
}

function hasMoved({ version }: External, live: Live): boolean {
  return version !== undefined && version !== String(live.version)
}

function declaredSide({ expected, external }: Comparison): Fields {
  return external.version === undefined ? expected : { ...expected, [VERSION]: external.version }
}

function liveSide({ version, unstated }: External, live: Live): Fields {
  const spec = maskCredentials(live.spec) as Fields
  return version !== undefined || unstated.includes(VERSION) ? { ...spec, [VERSION]: String(live.version) } : spec
}

/** A write of a field by the tool may also reset what it says nothing of, so what was seen before that is dropped. */
function stillKnown(comparison: Comparison): FirstSeen {
  const fields = unstatedFields(comparison.external)
  const entries = Object.entries(comparison.binding?.firstSeen ?? {})
  return Object.fromEntries(
    entries.filter(([field, { basis }]) => fields.has(field) && basis === basisOf(comparison, field)),
  )
}

function basisOf({ resource, external }: Comparison, field: string): string {
  return digest([own(resource.spec, field), external.basis])
}

function unstatedFields({ unstated }: External): Set<string> {
  return new Set(unstated.flatMap((path) => path.split(/[.[]/, 1)))
}

function topOf({ segments }: Difference): string {
  return String(segments[0])
}
