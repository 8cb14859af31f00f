import type { Fields } from './data.ts'

/** One step into a spec: a field's name, or a list item by its key (by its index, in an ordered list). */
export type PathSegment = string | { item: string }

export interface Difference {
  /** As users see it: `mcp_servers[tracker].url`. */
  path: string
  segments: readonly PathSegment[]
  declared: unknown
  live: unknown
}

/**
 * What is special about one field of a normalised spec. The engine takes all such knowledge from here, and never from
 * a kind's name. A field with no trait is compared by value, in order, and is mended by an update.
 */
export interface Trait {
  /** The list's order means nothing, and its items are matched by this key. */
  keyedBy?(item: Fields): string
  /** What a keyed list means by leaving an item out. `parent` is the object that holds the list. */
  implied?(key: string, parent: Fields): Fields
  /** In the item with this key, paths skip both that item and this list: `tools[bash]` for `tools[KEY].configs[bash]`. */
  transparentIn?: string
  /** A list of plain values whose order means nothing. */
  unordered?: true
  /** Two spellings that mean the same, such as URLs that differ by a default port. */
  same?(declared: unknown, live: unknown): boolean
  /** On a top-level field: whether, at this place beneath it, a key with an empty value differs from no key at all. */
  presenceCounts?(segments: readonly PathSegment[], spec: Fields): boolean
  /** Sent when declared, but the platform moves it by itself, so it is never compared. */
  volatile?: true
  /** If it is not declared, the platform picks it. Then `any` value will do, or the first one is `remembered` and kept. */
  platformPicks?: 'any' | 'remembered'
  /** A change at or beneath it takes a new resource. */
  immutable?: true
  /** Whether a difference at or beneath it gives the live side more access than the declared `spec` does. */
  widens?(difference: Difference, spec?: Fields): boolean
  /** On a top-level field: the value by which a person stops the resource. Only a person lifts such a stop. */
  stop?: string
  /** Holds the id of a resource of this kind, or a `{ ref }` to one. */
  ref?: string
  /** Beside a `ref`: the resource may use the secrets in what it names. */
  usesSecrets?: true
  /** Beside a `ref`: the sibling field that gets the version last seen to match its declaration, unless it is given. */
  pins?: string
  /** Write-only. `once` is for a value that the platform may spend, and that must never be sent a second time. */
  secret?: 'repeatable' | 'once'
  /** The top-level field that is replaced whole, so that every write of it must carry this secret. */
  carriedBy?: string
  /** Decides where the resource's secrets go. None is sent unless it is as declared, so an edit cannot redirect one. */
  destination?: true
  /** A `{ dir }`. The value names the manifest file that the folder must hold. */
  folder?: string
}

/** Keyed by pattern: field names joined by dots, with `[]` for any item of a list, as in `tools[].configs`. */
export type Traits = Readonly<Record<string, Trait>>

export function isAtOrBeneath(path: string, ancestor: string): boolean {
  return path.startsWith(ancestor) && /^(?:$|[.[])/.test(path.slice(ancestor.length, ancestor.length + 1))
}
