import { digest, sameData } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import { fieldsWith, formatPath, shortPath, withValue } from '../../core/field-path.ts'
import type { Live, UnknownField } from '../../core/kind.ts'
import { mask } from '../../core/mask.ts'
import type { Difference } from '../../core/trait.ts'
import type { Binding } from '../../ledger/binding.ts'

// A comparison with the declaration shows neither a change that was undone, nor one to a field that we do not know.
// Those show against the resource as it was last seen. Each write of ours moves that on, so any other move is not ours.

export type Seen = NonNullable<Binding['seen']>
type Remembered = NonNullable<Seen['unknown']>[number]

/** A longer value is remembered only by its hash, since every resource of a kind may have one. */
const LONGEST_KEPT = 2000
const NOT_KEPT = '(another value, which was not kept)'

/** Whether someone else has written to it since. Our own write counts too, if its reply was lost. */
export function wasWrittenSince(seen: Seen | undefined, live: Live): seen is Seen {
  return seen !== undefined && !live.selfRevised && Number(live.revision) > seen.revision
}

/** Whether the tool that owns an external resource has applied it since, which accounts for a write. */
export function wasAppliedSince(seen: Seen, resource: Resource): boolean {
  return seen.applied !== appliedOf(resource)
}

export function hasSameContent(seen: Seen, resource: Resource, live: Live): boolean {
  return seen.content === contentOf(resource, live)
}

/** The fields that we do not know, and that an outside write has changed. One that changes by itself is not among them. */
export function unknownChanges(resource: Resource, seen: Seen | undefined, live: Live): Difference[] {
  return changedFields(resource, seen, live, wasWrittenSince(seen, live)).map(({ before, now }) => ({
    path: shortPath(resource.kind.traits, before.segments),
    segments: before.segments,
    declared: before.hash && (before.value ?? NOT_KEPT),
    live: now?.value,
  }))
}

export function seenAfterRead(resource: Resource, seen: Seen | undefined, live: Live): Seen | undefined {
  // A stale read moves nothing back. What is found by its name may have been made again, and count from the start.
  const isStale = seen && Number(live.revision) < seen.revision && resource.kind.recognisedBy !== 'identity'
  return isStale ? seen : seenAt(resource, seen, live, wasWrittenSince(seen, live))
}

/** If someone wrote between the last read and our write, it stays as it is, for the next read to look into that. */
export function seenAfterWrite(
  resource: Resource,
  seen: Seen | undefined,
  before: Live | undefined,
  reply: Live,
): Seen | undefined {
  return before && wasWrittenSince(seen, before) ? seen : seenAt(resource, seen, reply, false)
}

function seenAt(resource: Resource, seen: Seen | undefined, live: Live, byOthers: boolean): Seen | undefined {
  const { kind } = resource
  const { revision } = live
  // What shares a document with others shares its revision too.
  if (revision === undefined || kind.batch) return undefined
  const held = changedFields(resource, seen, live, byOthers).map(({ before }) => ({ ...before, held: true as const }))
  const places = new Set(held.map(({ segments }) => formatPath(segments)))
  const rest = (live.unknown ?? []).filter(({ segments }) => !places.has(formatPath(segments)))
  const unknown = [...held, ...rest.map((field) => remembered(resource, field))]
  const next = {
    revision,
    content: kind.versions ? undefined : (revision === seen?.revision && seen.content) || contentOf(resource, live),
    applied: appliedOf(resource),
    unknown: unknown.length > 0 ? unknown : undefined,
  }
  return sameData(next, seen) ? seen : next
}

function changedFields(
  resource: Resource,
  seen: Seen | undefined,
  live: Live,
  byOthers: boolean,
): { before: Remembered; now: UnknownField | undefined }[] {
  if (!seen || !(seen.unknown || live.unknown) || wasAppliedSince(seen, resource)) return []
  const present = new Map(live.unknown?.map((field) => [formatPath(field.segments), field]))
  const places = new Map<string, Remembered>([...present].map(([path, { segments }]) => [path, { segments }]))
  for (const field of seen.unknown ?? []) places.set(formatPath(field.segments), field)
  return [...places]
    .map(([path, before]) => ({ before, now: present.get(path) }))
    .filter(({ before, now }) => (byOthers || before.held) && before.hash !== (now && digest(masked(now))))
}

/** A platform may echo a secret that we sent it, so of a resource that holds one no text is kept. */
function remembered({ secrets }: Resource, field: UnknownField): Remembered {
  const value = masked(field)
  const isPlain = typeof value === 'number' || typeof value === 'boolean'
  const isKept = isPlain || (secrets.length === 0 && JSON.stringify(value).length <= LONGEST_KEPT)
  return { segments: field.segments, hash: digest(value), value: isKept ? value : undefined }
}

function masked({ segments, value }: UnknownField): unknown {
  return mask(value, String(segments.at(-1)))
}

/** Without what is never compared, since no finding would tell of a write that changed only that. */
function contentOf({ kind: { traits } }: Resource, { spec, marker }: Live): string {
  const uncompared = fieldsWith(traits, spec, ({ volatile }) => volatile)
  return digest([uncompared.reduce((rest, { segments }) => withValue(traits, rest, segments, undefined), spec), marker])
}

function appliedOf({ external, hash }: Resource): string | undefined {
  return external && digest([hash, external.version, external.basis])
}
