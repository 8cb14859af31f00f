import { sameData } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import { fieldsWith, valueAt } from '../../core/field-path.ts'
import type { Live } from '../../core/kind.ts'
import type { Difference, PathSegment } from '../../core/trait.ts'
import type { Binding } from '../../ledger/binding.ts'

/** The versions that a resource pins, to remember while it matches its declaration. */
export function pinsOf(resource: Resource, live: Live): Binding['pins'] {
  const pins = pinnedIn(resource, live).flatMap(({ id, version }) =>
    typeof version === 'string' || typeof version === 'number' ? [[id, version] as const] : [],
  )
  return pins.length > 0 ? Object.fromEntries(pins) : undefined
}

/**
 * Whether a difference is only that what it refs has moved on, while the pin is as it was when it last matched. A pin
 * that someone has moved may be to a tampered version, and is drift like any other.
 */
export function isPinBehind(
  resource: Resource,
  binding: Binding | undefined,
  live: Live,
  difference: Difference,
): boolean {
  const pin = pinnedIn(resource, live).find(({ segments }) => sameData(segments, difference.segments))
  if (!pin || !binding) return false
  // A ledger from before pins were remembered still knows our last write.
  return binding.pins ? binding.pins[pin.id] === pin.version : binding.revision === live.revision
}

function pinnedIn(
  { kind: { traits }, refs }: Resource,
  { spec }: Live,
): { id: string; segments: PathSegment[]; version: unknown }[] {
  if (!refs.some(({ address, trait }) => address && trait.pins)) return []
  return fieldsWith(traits, spec, ({ pins }) => pins).map(({ segments, value, trait }) => {
    const beside = [...segments.slice(0, -1), String(trait.pins)]
    return { id: String(value), segments: beside, version: valueAt(traits, spec, beside) }
  })
}
