import { type Address, parseAddress } from '../../core/address.ts'
import type { DesiredState, Target } from '../../core/desired-state.ts'
import type { Kind, ListPart, Reader } from '../../core/kind.ts'
import { memoised } from '../../core/memo.ts'
import type { Page } from '../../ledger/page.ts'
import { declaredOn } from './declarations.ts'
import { kindAt } from './leftovers.ts'
import type { Loads } from './reader.ts'
import { keyOf } from './target-state.ts'

/** A part of a list, as a scan holds it. */
export interface HeldPart extends ListPart {
  kind: string
  /** The ids of those that were masked to be stored, and so cannot be compared. */
  masked?: readonly string[]
}

/** A target's lists, as they were read without its lease. */
export interface Listing {
  startedAt: Date
  /** The target's page before the first request. */
  page: Page
  /** The hash of the target's declarations then. */
  declared: string
  /** As the replies named it. */
  workspace?: string
  parts: Map<string, HeldPart>
  /** What the kinds loaded with `once`, such as deployments' runs. A resumed scan has none. */
  loads?: Loads
}

export interface Outdated {
  kind: Kind
  id: string
}

/** The parts of each target's last whole listing. Where a reply is the very same again, so are its resources. */
export const lastListed = memoised<Target, { parts?: ReadonlyMap<string, HeldPart> }>(() => ({}))

/** For a reader that asks for every part, and keeps what the last scan made of each that has not changed. */
export function freshParts(target: Target): Reader<unknown>['part'] {
  return (kind, query, read) => read(lastListed(target).parts?.get(keyOf(kind, query)))
}

/** For a reader that takes each part from a listing, if that has it. */
export function partsOf({ parts }: Listing): Reader<unknown>['part'] {
  return async (kind, query, read) => parts.get(keyOf(kind, query)) ?? read()
}

interface Present {
  page: Page
  desired: DesiredState
  target: Target
}

/** What has been written, found changed or declared anew since a listing began. What that saw of it no longer counts. */
export function changedSince(listing: Listing, { page, desired, target }: Present): Outdated[] {
  const [before, declared] = [listing.page, declaredOn({ desired, target })]
  const redeclared = (declared.hash() === listing.declared ? [] : declared.all).flatMap(({ address, hash }) =>
    before.bindings.get(address)?.applied === hash ? [] : address,
  )
  const ofFindings = page.findings.changedSince(before.findings).flatMap((key) => {
    const open = page.findings.get(key) ?? before.findings.get(key)
    return open ? open.finding.address : []
  })
  const outdated = new Map<string, Outdated>()
  for (const address of new Set([...page.bindings.changedSince(before.bindings), ...ofFindings, ...redeclared])) {
    const kind = kindAt({ target }, address)
    if (kind) for (const id of idsAt(address, [before, page], desired)) outdated.set(keyOf(kind.name, id), { kind, id })
  }
  return [...outdated.values()]
}

/** What nobody declared has its id for a name. */
function idsAt(address: Address, pages: readonly Page[], { resources }: DesiredState): string[] {
  const bound = pages.flatMap(({ bindings }) => bindings.get(address)?.id ?? [])
  return bound.length === 0 && !resources.has(address) ? [parseAddress(address).name] : bound
}
