import { diffArrays } from 'diff'

/** A stretch of two lists that is the same in both, or that holds what one has in place of the other's. */
export interface Stretch {
  same: boolean
  before: string[]
  after: string[]
}

/**
 * Two lists as alternating stretches. Aligning costs the square of the edits, so past `maxEdits` all between the first
 * and the last difference is one stretch. That shows too much, and never too little.
 */
export function align(before: readonly string[], after: readonly string[], maxEdits: number): Stretch[] {
  const stretches: Stretch[] = []
  let [nextBefore, nextAfter] = [0, 0]
  const differUntil = (endBefore: number, endAfter: number): void => {
    if (endBefore === nextBefore && endAfter === nextAfter) return
    stretches.push({
      same: false,
      before: before.slice(nextBefore, endBefore),
      after: after.slice(nextAfter, endAfter),
    })
  }
  for (const [inBefore, inAfter] of sharedItems(before, after, maxEdits)) {
    differUntil(inBefore.at, inAfter.at)
    const last = stretches.at(-1)
    if (last?.same) last.before.push(inBefore.text)
    else {
      const items = [inBefore.text]
      stretches.push({ same: true, before: items, after: items })
    }
    nextBefore = inBefore.at + 1
    nextAfter = inAfter.at + 1
  }
  differUntil(before.length, after.length)
  return stretches
}

interface Item {
  text: string
  at: number
}

function sharedItems(before: readonly string[], after: readonly string[], maxEdits: number): [Item, Item][] {
  // What only one side has cannot be shared. Leaving it out makes a rewrite, or thousands of edits, cheap to align.
  const [left, right] = [alsoIn(before, new Set(after)), alsoIn(after, new Set(before))]
  const textsOf = (items: Item[]): string[] => items.map(({ text }) => text)
  const parts = diffArrays(textsOf(left), textsOf(right), { maxEditLength: maxEdits })
  if (!parts) {
    const start = sharedStart(left, right)
    return [...start, ...sharedStart(left.slice(start.length).reverse(), right.slice(start.length).reverse()).reverse()]
  }
  let [inLeft, inRight] = [0, 0]
  return parts.flatMap(({ added, removed, count }) => {
    const sides = [
      left.slice(inLeft, added ? inLeft : inLeft + count),
      right.slice(inRight, removed ? inRight : inRight + count),
    ] as const
    inLeft += sides[0].length
    inRight += sides[1].length
    return sharedStart(...sides)
  })
}

function alsoIn(texts: readonly string[], others: ReadonlySet<string>): Item[] {
  return texts.flatMap((text, at) => (others.has(text) ? { text, at } : []))
}

function sharedStart(left: readonly Item[], right: readonly Item[]): [Item, Item][] {
  const pairs: [Item, Item][] = []
  for (const item of left) {
    const other = right[pairs.length]
    if (other?.text !== item.text) break
    pairs.push([item, other])
  }
  return pairs
}
