import { canonicalJson, type Fields, isEmpty, isFields, own, sameData } from '../core/data.ts'
import { itemsByKey, shortPath } from '../core/field-path.ts'
import { plainText } from '../core/line-endings.ts'
import type { Difference, PathSegment, Trait, Traits } from '../core/trait.ts'

interface Pair {
  declared: unknown
  live: unknown
  segments: PathSegment[]
  pattern: string
  /** The objects that hold the two values. */
  parents: { declared: Fields; live: Fields }
}

/** Every way in which two normalised specs differ in meaning. */
export function compare(traits: Traits, declared: Fields, live: Fields): Difference[] {
  const differences: Difference[] = []
  const report = ({ segments, declared, live }: Pair): void => {
    differences.push({ path: shortPath(traits, segments), segments, declared, live })
  }

  const presenceCounts = (segments: PathSegment[]): unknown =>
    own(traits, String(segments[0]))?.presenceCounts?.(segments, declared)

  function compareValues(pair: Pair): void {
    const { declared, live } = pair
    if (isEmpty(declared) && isEmpty(live)) {
      if ((declared === undefined || live === undefined) && presenceCounts(pair.segments)) report(pair)
      return
    }
    const trait = own(traits, pair.pattern)
    if (trait && isExempt(trait, pair)) return
    const [declaredFields, liveFields] = [asFields(declared), asFields(live)]
    const [declaredList, liveList] = [asList(declared), asList(live)]
    if (declaredFields && liveFields) compareFields(pair, declaredFields, liveFields)
    else if (declaredList && liveList) compareLists(pair, declaredList, liveList, trait)
    else if (comparable(declared) !== comparable(live)) report(pair)
  }

  function compareFields(
    { segments, pattern }: Pick<Pair, 'segments' | 'pattern'>,
    declared: Fields,
    live: Fields,
  ): void {
    const parents = { declared, live }
    for (const key of new Set([...Object.keys(declared), ...Object.keys(live)])) {
      const [declaredValue, liveValue] = [own(declared, key), own(live, key)]
      if (sameData(declaredValue, liveValue)) continue
      const inner = pattern ? `${pattern}.${key}` : key
      compareValues({ declared: declaredValue, live: liveValue, segments: [...segments, key], pattern: inner, parents })
    }
  }

  function compareLists(pair: Pair, declared: unknown[], live: unknown[], trait: Trait | undefined): void {
    if (trait?.unordered) {
      if (asSet(declared) !== asSet(live)) report(pair)
    } else if (trait?.keyedBy || declared.length === live.length) compareItems(pair, declared, live, trait)
    else report(pair)
  }

  function compareItems(list: Pair, declared: unknown[], live: unknown[], trait: Trait | undefined): void {
    const [declaredItems, liveItems] = [itemsByKey(declared, trait), itemsByKey(live, trait)]
    for (const item of new Set([...declaredItems.keys(), ...liveItems.keys()])) {
      const pair = {
        declared: declaredItems.has(item) ? declaredItems.get(item) : trait?.implied?.(item, list.parents.declared),
        live: liveItems.has(item) ? liveItems.get(item) : trait?.implied?.(item, list.parents.live),
        segments: [...list.segments, { item }],
        pattern: `${list.pattern}[]`,
        parents: list.parents,
      }
      if (pair.declared === pair.live) continue
      if (pair.declared === undefined || pair.live === undefined) report(pair)
      else compareValues(pair)
    }
  }

  compareFields({ segments: [], pattern: '' }, declared, live)
  return differences
}

function isExempt(trait: Trait, { declared, live }: Pair): boolean {
  if (trait.volatile || trait.secret || trait.folder) return true
  return (trait.platformPicks !== undefined && isEmpty(declared)) || trait.same?.(declared, live) === true
}

/** A `{ file }` loses its line endings and byte order mark when it is read, so a text of several lines may have any. */
function comparable(value: unknown): unknown {
  return typeof value === 'string' && /[\r\n]/.test(value) ? plainText(value) : value
}

function asFields(value: unknown): Fields | undefined {
  return isFields(value) ? value : isEmpty(value) ? {} : undefined
}

function asList(value: unknown): unknown[] | undefined {
  return Array.isArray(value) ? value : isEmpty(value) ? [] : undefined
}

function asSet(list: unknown[]): string {
  return [...new Set(list.map(comparable).map(canonicalJson))].sort().join()
}
