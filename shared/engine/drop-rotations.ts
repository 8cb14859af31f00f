import { type Address, parseAddress } from '../core/address.ts'
import type { DesiredState } from '../core/desired-state.ts'
import { ROTATION_DROPPED } from '../core/event.ts'
import { endFailedRotation, noteFailedRotation } from '../ledger/failed-rotations.ts'
import type { Journal } from '../ledger/journal.ts'
import type { Page } from '../ledger/page.ts'

/** Ends each failed rotation that no later rotation can end, as its secret or its issuer is no longer declared. */
export function dropFailedRotations(journal: Journal, draft: Page, desired: DesiredState): void {
  // Stored format 1 has such a failure only in the secret's record.
  for (const [address, { failures }] of draft.secrets)
    if (failures && desired.secrets.get(address)?.origin) noteFailedRotation(draft, { address, action: 'rotate' })

  for (const [address, action] of Object.entries(draft.failedRotations ?? {})) {
    const bundle = parseAddress(address).scope
    const reason = !desired.broken.has(bundle) && whyDropped(draft, desired, address, action)
    if (!reason) continue
    endFailedRotation(draft, address)
    const message = `${reason}, so its failed rotation is not tried again.`
    journal.report('driftwarden.audit', { address, bundle, action: ROTATION_DROPPED, severity: 'info', message })
  }
}

function whyDropped(page: Page, desired: DesiredState, address: Address, action: string): string | undefined {
  const [secret, record] = [desired.secrets.get(address), page.secrets.get(address)]
  // A leaked value goes on working, whether or not its secret is declared.
  const isOwed = page.requests.some((request) => request.address === address) || (action === 'revoke' && record)
  if (isOwed) return undefined
  if (!secret) return 'It is no longer declared'
  return record?.failures && !secret.origin ? 'It no longer has an issuer' : undefined
}
