import type { Address } from '../core/address.ts'
import { own } from '../core/data.ts'
import type { Outcome } from '../core/event.ts'
import type { Page } from './page.ts'

// A failed rotation is an event and no finding, yet it opens a page. This record lets each one be ended.

export function hasFailedRotation({ failedRotations = {} }: Page, address: Address): boolean {
  return own(failedRotations, address) !== undefined
}

/** A failed revocation is not forgotten for a later, lesser failure. */
export function noteFailedRotation(draft: Page, { address, action }: Pick<Outcome, 'address' | 'action'>): void {
  const noted = own(draft.failedRotations ?? {}, address)
  if (noted !== action && noted !== 'revoke') draft.failedRotations = { ...draft.failedRotations, [address]: action }
}

export function endFailedRotation(draft: Page, address: Address): void {
  if (!hasFailedRotation(draft, address)) return
  const others = Object.entries(draft.failedRotations ?? {}).filter(([other]) => other !== address)
  draft.failedRotations = others.length > 0 ? Object.fromEntries(others) : undefined
}
