import { UserError } from '../core/errors.ts'
import type { DeclaredSecret, Estate } from '../core/estate.ts'
import { currentValue } from '../ledger/secret-record.ts'
import { withCustody } from '../rotation/custody.ts'
import { revokeLeaked } from '../rotation/leak.ts'
import { type RotationResult, rotateInCustody } from '../rotation/rotate.ts'
import { newRecord } from '../rotation/transitions.ts'
import { withIssuers } from './connect.ts'
import type { Engine } from './engine.ts'

export interface Revocation {
  address: string
  /** Whether its issuer has revoked it. It is barred from ever being sent again in any case. */
  revoked: boolean
  replacement?: RotationResult
  /** What a person must still do. */
  todo: string[]
}

/** A request that comes twice names the generation that it was made in, so that it cannot take the replacement too. */
export function revokeAndReplace(
  engine: Engine,
  estate: Estate,
  secret: DeclaredSecret,
  reason: string,
  asOf?: number,
): Promise<Revocation> {
  const { address, name } = secret
  const run = withIssuers(engine, estate)
  return withCustody(run, secret, newRecord(secret), async (custody) => {
    const { record } = custody
    const leaked = currentValue(record)
    if (!leaked && asOf === undefined) throw new UserError(`${address} has no value, so there is nothing to revoke`)
    if (
      !leaked ||
      record.values.some(
        ({ leaked, generation = 0 }) => leaked && asOf !== undefined && generation >= asOf && record.generation > asOf,
      )
    ) {
      return { address, revoked: false, todo: [] }
    }

    await revokeLeaked(custody, reason)
    const trouble = custody.record.values.find(({ state, leaked }) => state === 'doomed' && leaked)?.trouble
    const revocable =
      leaked.state === 'ended' || (leaked.origin && (await run.issuerFor(leaked.origin, address)).revoke !== undefined)
    const request = { secret, reason: 'leak', byPerson: true, generation: custody.record.generation } as const
    const replacement = secret.origin && (await rotateInCustody(custody, request))
    const todo = [
      trouble && `Its issuer has not revoked it yet, and each run tries again: ${trouble}`,
      !revocable && 'Driftwarden cannot revoke this value. Revoke it wherever it is accepted.',
      !replacement && `Store a new value with \`driftwarden secret set ${name}\`.`,
      replacement?.message,
    ]
    return { address, revoked: Boolean(revocable) && !trouble, replacement, todo: todo.flatMap((step) => step || []) }
  })
}
