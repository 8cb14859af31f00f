import type { Address } from '../../core/address.ts'
import { canonicalJson, type Fields, sameData } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Live, Reader } from '../../core/kind.ts'
import { all } from '../../core/parallel.ts'
import type { Difference } from '../../core/trait.ts'
import { compare } from '../../drift/compare.ts'
import { isIgnored } from '../../drift/ignore.ts'
import type { Binding } from '../../ledger/binding.ts'
import { findingKey } from '../../ledger/journal.ts'
import { assess } from './assess.ts'
import { expectedSpec } from './expected.ts'
import { hasSameContent, type Seen, seenAfterRead, wasAppliedSince, wasWrittenSince } from './last-seen.ts'
import type { MatchedResource, Reversion, StateDraft, TargetState } from './target-state.ts'
import { readVersions, type Version } from './versions.ts'

interface Sighting {
  resource: Resource
  live: Live
  binding: Binding
  seen: Seen
}

/**
 * Finds what others changed and changed back since the last read, and notes each resource as seen. It makes a request
 * only for one that has moved by more than one version.
 */
export async function findReverted(state: StateDraft, reader: Reader<unknown>): Promise<void> {
  const note = (address: Address, seen: Seen | undefined): void => {
    const binding = state.bindings.get(address)
    if (binding && seen !== binding.seen) state.bindings.set(address, { ...binding, seen })
  }
  const skipped: Sighting[] = []
  for (const [address, match] of state.matches) {
    const { resource, live, lagging } = match
    const binding = state.bindings.get(address)
    if (!live || lagging || !binding) continue
    const { seen } = binding
    if (wasWrittenSince(seen, live)) {
      const sighting = { resource, live, binding, seen }
      if (resource.kind.versions && Number(live.revision) > seen.revision + 1) {
        skipped.push(sighting)
        continue
      }
      if (isUnexplained(state, match, sighting)) state.reverted.set(address, { resource, versions: [] })
    }
    note(address, seenAfterRead(resource, seen, live))
  }

  const read = ({ resource: { kind }, live: { id }, binding, seen }: Sighting): Promise<Version[]> =>
    readVersions(reader, { kind, id, binding }, seen.revision)
  for (const [sighting, versions] of await all(skipped.map(async (one) => [one, await read(one)] as const))) {
    const { resource, live, seen } = sighting
    // The list lags the resource, so the next read looks again.
    if (!versions.some(({ version }) => version === Number(live.revision) - 1)) continue
    const undone = undoneIn(versions, sighting, expectedSpec(resource, state.bindings))
    if (undone.length > 0) state.reverted.set(resource.address, { resource, versions: undone })
    note(resource.address, seenAfterRead(resource, seen, live))
  }
}

/** Whether a write left no trace but its time, and no finding tells of it. */
function isUnexplained(state: TargetState, match: MatchedResource, { resource, live, seen }: Sighting): boolean {
  const { kind, address, policy, secrets, external } = resource
  if (kind.versions || !hasSameContent(seen, resource, live) || wasAppliedSince(seen, resource)) return false
  // A new secret is all that it may have been, and that is for someone else to give.
  if (external && Object.values(kind.traits).some(({ secret }) => secret)) return false
  if (secrets.some(({ segments }) => isIgnored(policy.ignore, kind.traits, segments))) return false
  const { differences, unmendable } = assess(state, match)
  return differences.length + unmendable.length === 0 && !state.open.get(findingKey(address, 'changed'))
}

/** What each version between changed that is no longer so, and was not a change towards the declaration. */
function undoneIn(versions: readonly Version[], { resource, live }: Sighting, expected: Fields): Reversion['versions'] {
  const { kind, policy, external } = resource
  const differingFrom = (base: Fields, spec: Fields): ((difference: Difference) => boolean) => {
    const others = compare(kind.traits, base, spec)
    return (difference) => others.some((other) => overlap(difference, other))
  }
  const hasMovedOn = differingFrom(versions[0]?.live.spec ?? {}, live.spec)
  const told = new Set<string>()
  const isNews = ({ path, live }: Difference): boolean => {
    const key = canonicalJson([path, live])
    return !told.has(key) && Boolean(told.add(key))
  }

  return versions.flatMap(({ version, ours, differences, live: { spec } }, index) => {
    const before = versions[index - 1]?.live.spec
    if (!before || ours === true || version >= Number(live.revision)) return []
    // One that may be ours, or its owner's, may be a step to today's declaration. It counts where it was put back.
    const isAstray =
      external || ours === null ? (one: Difference): boolean => !hasMovedOn(one) : differingFrom(expected, spec)
    const undone = differences
      .filter(({ segments }) => !isIgnored(policy.ignore, kind.traits, segments))
      .filter(differingFrom(live.spec, spec))
      .filter((difference) => isAstray(difference) && isNews(difference))
    return undone.length > 0 ? [{ version, before, differences: undone }] : []
  })
}

/** Whether one is at or beneath the other. */
function overlap({ segments: a }: Difference, { segments: b }: Difference): boolean {
  return a.slice(0, b.length).every((segment, index) => sameData(segment, b[index]))
}
