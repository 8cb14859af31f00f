import type { Kind, Live, Reader } from '../../core/kind.ts'
import type { Difference } from '../../core/trait.ts'
import { compare } from '../../drift/compare.ts'
import { widensAccess } from '../../drift/significance.ts'
import type { Binding } from '../../ledger/binding.ts'
import { namesVersion } from './marker.ts'

/** How many of our own versions a binding remembers. Who wrote an earlier one can then not be told. */
const MAX_REMEMBERED = 100

export interface Version {
  readonly version: number
  /** The resource as that version had it. Its `updatedAt` dates the version. */
  readonly live: Live
  /** Whether we wrote it. Null where the ledger cannot tell, so it may be ours. */
  readonly ours: boolean | null
  /** From the version before, which is the `declared` side. They are not masked: show them through `toChange`. */
  readonly differences: readonly Difference[]
  /** It has more access than the last version before it that was ours, or may have been, or matched its declaration. */
  readonly widened: boolean
}

/**
 * A resource's versions, oldest first, and none for a kind that keeps none. `binding` is undefined for what nobody
 * declared. The first one that is read has nothing to be compared with.
 */
export async function readVersions(
  reader: Reader<unknown>,
  { kind, id, binding }: { kind: Kind; id: string; binding: Binding | undefined },
  from = 1,
): Promise<Version[]> {
  const lives = (await kind.versions?.(reader, id, from)) ?? []
  const since = binding?.authorship?.since ?? Number.POSITIVE_INFINITY
  let trusted: Live | undefined
  return lives.map((live, index) => {
    const version = Number(live.revision)
    const ours = isOurs(binding, live)
    const previous = lives[index - 1]
    const differences = previous ? compare(kind.traits, previous.spec, live.spec) : []
    const widened = trusted !== undefined && hasMoreAccess(kind, trusted, live)
    if (!trusted || ours !== false || version <= since || version === binding?.version) trusted = live
    return { version, live, ours, differences, widened }
  })
}

/** Whether we wrote this version. Only the ledger can say yes, since anyone with a key can write a marker. */
export function isOurs(binding: Binding | undefined, { revision, marker, unmarkable }: Live): boolean | null {
  const version = Number(revision)
  const { since = Number.POSITIVE_INFINITY, ours = [] } = binding?.authorship ?? {}
  if (ours.includes(version) || version === binding?.revision) return true
  // A crash, a lost reply or a restored ledger leaves a write of ours with its marker and no record.
  if (unmarkable || namesVersion(marker, version)) return null
  // Before it was first seen, we may have written it with a marker that named no version.
  return marker === undefined || version > since ? false : null
}

export function authorshipOf(kind: Kind, { authorship }: Binding, live: Live): Binding['authorship'] {
  return authorship ?? (kind.versions && { since: Number(live.revision), ours: [] })
}

export function authorshipAfterWrite(kind: Kind, binding: Binding, reply: Live): Binding['authorship'] {
  const known = authorshipOf(kind, binding, reply)
  return known && { ...known, ours: [...known.ours, Number(reply.revision)].slice(-MAX_REMEMBERED) }
}

function hasMoreAccess({ traits }: Kind, earlier: Live, later: Live): boolean {
  return compare(traits, earlier.spec, later.spec).some((difference) => widensAccess(traits, difference, earlier.spec))
}
