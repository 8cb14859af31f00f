import { type Address, covers, parseAddress } from '../../core/address.ts'
import { timestampAfter } from '../../core/clock.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import { MINUTE } from '../../core/duration.ts'
import type { DriftEvent } from '../../core/event.ts'
import { mayHoldAny, nameTerm, termsOf } from '../../ledger/history-index.ts'
import type { Volume } from '../../ledger/history-volumes.ts'
import type { Page, PageName, Rename } from '../../ledger/page.ts'

/** With more terms than this, nearly every volume may hold one. */
const MAX_TERMS = 200
/** The findings of a former address end just after its rename. */
const WINDING_UP = MINUTE
const NO_END = '~'

export interface Search {
  matches(event: DriftEvent): boolean
  mayBeIn(volume: Volume): boolean
  /** Given where it matches only events about these. */
  addresses?: Address[]
}

export interface Sought {
  /** An address, or the start of one such as a target's name. */
  address?: string
  /** The same, or a name, or a part of a declared address. */
  q?: string
}

export const EVERYTHING: Search = { matches: () => true, mayBeIn: () => true }

/** One that is only declared has no time. */
export type KnownRename = Omit<Rename, 'at'> & { at?: string }

export function notBefore(since: string, search: Search): Search {
  return {
    ...search,
    matches: (event) => event.time >= since && search.matches(event),
    mayBeIn: (volume) => volume.until >= since && search.mayBeIn(volume),
  }
}

/** The first release recorded no renames, so `moved_from` stands in for as long as it is there. */
export function renamesOf({ resources, secrets }: DesiredState, pages: ReadonlyMap<PageName, Page>): KnownRename[] {
  const recorded = [...pages.values()].flatMap((page) => page.renames ?? [])
  const known = new Set(recorded.map(({ from, to }) => `${from} ${to}`))
  const declared = [...resources.values(), ...secrets.values()].flatMap(({ address: to, movedFrom: from }) =>
    from && !known.has(`${from} ${to}`) ? [{ from, to }] : [],
  )
  return [...recorded, ...declared]
}

/** The events about what is sought, under its present address and its former ones. */
export function searchFor({ address, q }: Sought, desired: DesiredState, renames: readonly KnownRename[]): Search {
  const following = (terms: readonly string[]): Search => {
    const until = new Map(terms.map((term) => [term, NO_END]))
    const endOf = (to: Address): string | undefined => until.get(to) ?? until.get(nameTerm(parseAddress(to).name))
    // The latest first, so that a chain of renames is followed back to its start.
    for (const { from, to, at } of renames.toSorted((a, b) => ((b.at ?? NO_END) > (a.at ?? NO_END) ? 1 : -1))) {
      if (endOf(to) && !until.has(from)) until.set(from, at ? timestampAfter(at, WINDING_UP) : NO_END)
    }
    const mayHold = until.size <= MAX_TERMS ? mayHoldAny([...until.keys()]) : () => true
    return {
      matches: (event) => termsOf(event).some((term) => event.time <= (until.get(term) ?? '')),
      mayBeIn: ({ index }) => mayHold(index),
      addresses: terms.every((term) => parseAddress(term).name !== '') ? [...until.keys()] : undefined,
    }
  }

  const searches = [
    ...(address === undefined ? [] : [following([address])]),
    ...(q === undefined ? [] : [following([q, nameTerm(q), ...addressesLike(q, desired)])]),
  ]
  return {
    matches: (event) => searches.every(({ matches }) => matches(event)),
    mayBeIn: (volume) => searches.every(({ mayBeIn }) => mayBeIn(volume)),
    addresses: address === undefined ? undefined : searches[0]?.addresses,
  }
}

function addressesLike(text: string, { resources, secrets }: DesiredState): Address[] {
  const words = text.normalize().toLowerCase().match(/\S+/g) ?? []
  return [...resources.keys(), ...secrets.keys()].filter(
    (address) => !covers(text, address) && words.every((word) => address.toLowerCase().includes(word)),
  )
}
