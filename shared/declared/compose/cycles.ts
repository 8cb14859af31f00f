/** One cycle from each walk that meets any. It keeps its own stack, since a chain may be as long as a bundle. */
export function cyclesIn<T>(edges: ReadonlyMap<T, readonly T[]>): T[][] {
  const cycles: T[][] = []
  const done = new Set<T>()
  for (const start of edges.keys()) {
    const trail = done.has(start) ? [] : [{ node: start, next: 0 }]
    const depths = new Map([[start, 0]])
    let found = false
    for (let top = trail.at(-1); top; top = trail.at(-1)) {
      const node = edges.get(top.node)?.[top.next++]
      if (node === undefined) {
        done.add(top.node)
        trail.pop()
      } else if (!done.has(node) && !depths.has(node)) {
        depths.set(node, trail.length)
        trail.push({ node, next: 0 })
      } else if (!done.has(node) && !found) {
        found = true
        cycles.push(trail.slice(depths.get(node)).map((step) => step.node))
      }
    }
  }
  return cycles
}
