import { Table } from '../../core/table.ts'
import type { Page } from '../../ledger/page.ts'

type Merge<T> = (stack: T, local: T) => T

const stacksOwn = <T>(stack: T): T => stack
const byKey = <T>(stack: Record<string, T>, local: Record<string, T>): Record<string, T> => ({ ...stack, ...local })
const byAddress = <T>(stack: Table<T>, local: Table<T>): Table<T> => new Table([...stack, ...local])

/** Where both have an entry, the second's stands. */
function union<T>(first: readonly T[], second: readonly T[], keyOf: (entry: T) => string): T[] {
  return [...new Map([...first, ...second].map((entry) => [keyOf(entry), entry])).values()]
}

/** It must name every key, so a page cannot gain one that a migration then drops. */
const MERGES: { [Key in keyof Required<Page>]: Merge<Page[Key]> } = {
  // These two are about the stored object itself, and not about what is managed.
  writes: stacksOwn,
  migratedTo: stacksOwn,
  // A stack vouches only for what it has compared itself.
  comparisons: stacksOwn,
  revision: stacksOwn,
  readAt: stacksOwn,
  bindings: byAddress,
  intents: byAddress,
  attempts: byAddress,
  secrets: byAddress,
  findings: byAddress,
  workspaces: (stack, local) => (local ? byKey(stack ?? {}, local) : stack),
  spent: (stack, local) => (local ? union(stack ?? [], local, String) : stack),
  alertGroups: (stack, local) => (local ? byKey(stack ?? {}, local) : stack),
  failedRotations: (stack, local) => (local ? byKey(stack ?? {}, local) : stack),
  renames: (stack, local) => (local ? union(stack ?? [], local, ({ to, at }) => `${at} ${to}`) : stack),
  outbox: (stack, local) => union(local, stack, ({ event }) => event.id),
  requests: (stack, local) => union(stack, local, ({ id }) => id),
  pauses: (stack, local) => union(stack, local, ({ at, target }) => `${at} ${target}`),
  quarantines: (stack, local) => (local ? union(stack ?? [], local, ({ target, id }) => `${target} ${id}`) : stack),
  uncontained: (stack, local) => (local ? byKey(stack ?? {}, local) : stack),
  silences: (stack, local) => union(stack, local, ({ address }) => address),
}

/** Takes a local page into the stack's. What the stack has of its own, such as an alert that it has yet to send, stays. */
export function mergePage(draft: Page, local: Page): void {
  const merge = <Key extends keyof Page>(key: Key): void => {
    draft[key] = MERGES[key](draft[key], local[key])
  }
  for (const key of Object.keys(MERGES) as (keyof Page)[]) merge(key)
}
