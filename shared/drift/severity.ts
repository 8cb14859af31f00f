import { isFields, own } from '../core/data.ts'
import { itemsByKey, patternOf } from '../core/field-path.ts'
import { highest, type Severity } from '../core/finding.ts'
import { memoised } from '../core/memo.ts'
import type { Policy } from '../core/policy.ts'
import type { Difference, PathSegment, Traits } from '../core/trait.ts'
import { isIgnored as isCoveredBy } from './ignore.ts'

const floorsOf = memoised((severities: NonNullable<Policy['severity']>) =>
  Object.entries(severities).map(([path, severity]) => ({ paths: [path], severity })),
)

/** The least severity that `policy.severity` gives these differences. Its paths are spelt as those of `ignore` are. */
export function severityFloor({ severity }: Policy, traits: Traits, differences: readonly Difference[]): Severity {
  if (!severity) return 'info'
  const places = differences.flatMap(({ segments, declared, live }) =>
    [declared, live].flatMap((side) => placesIn(traits, segments, side)),
  )
  const reached = floorsOf(severity).filter(({ paths }) => places.some((place) => isCoveredBy(paths, traits, place)))
  return highest(reached.map((floor) => floor.severity))
}

/** A list item that comes or goes is one difference, and changes each field that it holds. */
function placesIn(traits: Traits, segments: readonly PathSegment[], value: unknown): (readonly PathSegment[])[] {
  const inside: [PathSegment, unknown][] = Array.isArray(value)
    ? [...itemsByKey(value, own(traits, patternOf(segments)))].map(([item, element]) => [{ item }, element])
    : Object.entries(isFields(value) ? value : {})
  return [segments, ...inside.flatMap(([segment, inner]) => placesIn(traits, [...segments, segment], inner))]
}
