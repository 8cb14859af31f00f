import type * as z from 'zod'

/** A refinement that refuses two items with one key. */
export function distinctBy<Item>(keyOf: (item: Item) => string): (items: Item[], context: z.RefinementCtx) => void {
  return (items, context) => {
    const seen = new Set<string>()
    for (const [index, key] of items.map(keyOf).entries()) {
      if (seen.has(key))
        context.addIssue({ code: 'custom', path: [index], message: `${key} is listed twice: keep one` })
      seen.add(key)
    }
  }
}
