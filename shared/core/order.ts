type DependenciesOf<T> = (item: T) => Iterable<T | undefined>

/** Each item after those that it depends on. A cycle is cut where it closes. */
export function inDependencyOrder<T>(items: Iterable<T>, dependenciesOf: DependenciesOf<T>): T[] {
  return walkDependencies(items, dependenciesOf).ordered
}

/**
 * That order, and the first cycle that is met from each item. It keeps its own stack, since a chain may be as long as
 * a bundle.
 */
export function walkDependencies<T>(
  items: Iterable<T>,
  dependenciesOf: DependenciesOf<T>,
): { ordered: T[]; cycles: T[][] } {
  const done = new Set<T>()
  const seen = new Set<T>()
  const cycles: T[][] = []
  const trail: { item: T; rest: Iterator<T | undefined> }[] = []
  const enter = (item: T | undefined): void => {
    if (item === undefined || seen.has(item)) return
    seen.add(item)
    trail.push({ item, rest: dependenciesOf(item)[Symbol.iterator]() })
  }
  for (const start of items) {
    let cycle: T[] | undefined
    enter(start)
    for (let top = trail.at(-1); top; top = trail.at(-1)) {
      const next = top.rest.next()
      if (next.done) {
        done.add(top.item)
        trail.pop()
      } else if (next.value !== undefined && seen.has(next.value) && !done.has(next.value)) {
        cycle ??= trail.slice(trail.findLastIndex(({ item }) => item === next.value)).map(({ item }) => item)
      } else enter(next.value)
    }
    if (cycle) cycles.push(cycle)
  }
  return { ordered: [...done], cycles }
}
