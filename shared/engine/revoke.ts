import { randomUUID } from 'node:crypto'
import { parseAddress, secretCommand } from '../core/address.ts'
import type { DeclaredSecret, DesiredState } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import { targetPage } from '../ledger/page.ts'
import { currentValue, type SecretRecord, type SecretValue } from '../ledger/secret-record.ts'
import { revokeLeaked } from '../rotation/leak.ts'
import { type LockedSecret, withSecretLock } from '../rotation/locked-secret.ts'
import { type RotationResult, rotateLocked } from '../rotation/rotate.ts'
import { newRecord, withValue } from '../rotation/transitions.ts'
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

/** `asOf` is the generation in which a queued request was made, so that a repeat of it cannot take the replacement too. */
export function revokeAndReplace(
  engine: Engine,
  desired: DesiredState,
  secret: DeclaredSecret,
  reason: string,
  asOf?: number,
): Promise<Revocation> {
  const { address } = secret
  return withSecretLock(withIssuers(engine, desired), secret, newRecord(secret), async (locked) => {
    if (asOf !== undefined && isAnswered(locked.record, asOf)) return { address, revoked: true, todo: [] }
    const leaked = (await takeInBoundToken(locked, secret)) ?? currentValue(locked.record)
    if (!leaked && asOf === undefined) throw new UserError(`${address} has no value, so there is nothing to revoke`)
    if (!leaked) return { address, revoked: false, todo: [] }

    await revokeLeaked(locked, reason)
    const trouble = locked.record.values.find(({ state, leaked }) => state === 'doomed' && leaked)?.trouble
    const origin = leaked.state === 'ended' ? secret.origin : leaked.origin
    const isLeft = locked.record.values.some(({ id, leftToExpire }) => id === leaked.id && leftToExpire)
    const revocable =
      origin !== undefined && !isLeft && (await locked.run.issuerFor(origin, address)).revoke !== undefined
    const request = { secret, reason: 'leak', byPerson: true, generation: locked.record.generation } as const
    const replacement = secret.origin && (await rotateLocked(locked, request))
    const todo = [
      trouble && `Its issuer has not revoked it yet, and each run tries again: ${trouble}`,
      !revocable && 'Driftwarden cannot revoke this value. Revoke it wherever it is accepted.',
      !replacement && desired.secrets.has(address) && `Store a new value with ${secretCommand('secret set', address)}.`,
      replacement?.message,
      locked.record.dispute &&
        'Later values than this one exist, and still work. Once it is recovered, revoke it again.',
    ]
    return { address, revoked: revocable && !trouble, replacement, todo: todo.flatMap((step) => step || []) }
  })
}

function isAnswered({ values, generation: current }: SecretRecord, asOf: number): boolean {
  return current > asOf && values.some(({ leaked, generation = 0 }) => leaked && generation >= asOf)
}

/** An imported token was never minted by us, so only its binding says what to revoke. */
async function takeInBoundToken(
  locked: LockedSecret,
  { owner, origin }: DeclaredSecret,
): Promise<SecretValue | undefined> {
  const { run, record } = locked
  if (!owner || currentValue(record)?.handle) return undefined
  const binding = (await run.ledger.read(targetPage(parseAddress(owner).scope))).bindings.get(owner)
  if (!binding || binding.gone) return undefined
  const createdAt = binding.createdAt ?? run.clock.now().toISOString()
  const value: SecretValue = { id: randomUUID(), state: 'active', createdAt, origin, handle: binding.id }
  await locked.save((stored) => ({ ...withValue(stored, value), current: stored.current ?? value.id }))
  return value
}
