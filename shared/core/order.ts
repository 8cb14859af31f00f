/** Each item after those that it depends on. A cycle is cut where it closes. */
export function inDependencyOrder<T>(items: Iterable<T>, dependenciesOf: (item: T) => Iterable<T | undefined>): T[] {
  const ordered: T[] = []
  const seen = new Set<T>()
  const visit = (item: T | undefined): void => {
    if (item === undefined || seen.has(item)) return
    seen.add(item)
    for (const dependency of dependenciesOf(item)) visit(dependency)
    ordered.push(item)
  }
  for (const item of items) visit(item)
  return ordered
}
