import { isFields } from '../../core/data.ts'
import { someOf } from '../../core/text.ts'
import type { Grant, ProjectConfig } from '../check/config.ts'
import type { Revisions } from '../compose/composer.ts'
import type { Entry, Provenance } from '../entry.ts'
import { problemAt } from '../entry.ts'
import type { Contents } from '../stored/revision.ts'
import { NO_REVISION, revisionOf } from '../stored/revision.ts'

/** The newest revisions, with each external one completed from the last good revision of its bundle. */
export function withHistory({ grants }: ProjectConfig, newest: Revisions, lastGood: Revisions): Revisions {
  return new Map(
    [...newest].map(([name, revision]) => {
      const grant = grants.get(name)
      if (!grant?.format) return [name, revision]
      const now = revision.contents()
      const completed = complete(grant, now, (lastGood.get(name) ?? NO_REVISION).contents())
      return [name, completed === now ? revision : revisionOf(completed, revision.key)]
    }),
  )
}

function complete({ path }: Grant, now: Contents, before: Contents): Contents {
  const { lockedSince, whole, skippedTypes = [] } = now.external ?? {}
  // A state that is being written may be cut short, or hold only a part of the run.
  if (lockedSince && before.entries.length > 0) return { ...before, external: { ...before.external, lockedSince } }
  if (now.entries.some(({ provenance }) => provenance?.unapplied)) {
    return { ...now, entries: withApplied(now.entries, before.entries) }
  }
  if (now.entries.length > 0 || now.problems.length > 0 || !whole) return now
  if (before.entries.length > 0 || before.emptied) return { ...now, emptied: true }
  if (skippedTypes.length === 0) return now
  const message = `nothing in this state can be watched, since all of it is skipped: ${someOf(skippedTypes, 20)}. Check that it is the right state`
  return { ...now, problems: [problemAt(path, message)] }
}

/** An edit that is not applied yet must not hide drift, so the resource is still held to what was applied. */
function withApplied(entries: readonly Entry[], earlier: readonly Entry[]): Entry[] {
  const keyOf = ({ document, provenance }: Entry): string =>
    `${isFields(document) && document.id} ${provenance?.applied}`
  const known = new Map(earlier.map((entry) => [keyOf(entry), appliedIn(entry)]))
  return entries.map((entry) => {
    const { provenance } = entry
    return provenance?.unapplied
      ? { ...entry, provenance: { ...provenance, asApplied: known.get(keyOf(entry)) } }
      : entry
  })
}

function appliedIn({ document, provenance }: Entry): Provenance['asApplied'] {
  if (!provenance || provenance.unapplied || !isFields(document)) return provenance?.asApplied
  return { spec: document.spec, unstated: provenance.unstated }
}
