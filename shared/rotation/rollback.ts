import { parseAddress, secretCommand } from '../core/address.ts'
import { UserError } from '../core/errors.ts'
import { assertUndisputed } from './check-store.ts'
import { isBarred } from './leak.ts'
import { type LockedSecret, reportDone } from './locked-secret.ts'
import { abandon, amend, hasExpired, makeCurrent, pendingValue } from './transitions.ts'

/** Makes the previous value current again, as a new generation. */
export async function rollBack(locked: LockedSecret): Promise<void> {
  assertUndisputed(locked)
  const id = await usablePrevious(locked)
  await locked.save((record) => {
    const pending = pendingValue(record)
    return { ...(pending ? abandon(record, pending.id, locked.run.clock.now()) : record), rollingBackTo: id }
  })
  await finishRollback(locked, id, true)
}

export async function finishRollback(locked: LockedSecret, id: string, byPerson: boolean): Promise<void> {
  const { run, lease } = locked
  await lease.keep()
  await run.secrets.promote(locked.record.location, id)
  const now = run.clock.now()
  await locked.save(
    (record) => amend(makeCurrent(record, id, now, byPerson), id, { restoredAt: now.toISOString() }),
    reportDone(
      locked,
      'rollback',
      `Generation ${locked.record.generation + 1} is current: it is the previous value again.`,
    ),
  )
}

async function usablePrevious({ run, record, address }: LockedSecret): Promise<string> {
  const { name } = parseAddress(address)
  const refuse = (why: string): UserError =>
    new UserError(
      `${name} cannot be rolled back: ${why}. For a new value, run ${secretCommand('rotate', address)} or ${secretCommand('secret set', address)}.`,
    )
  const previous = record.values.find(({ id }) => id === record.previous)
  if (!previous) throw refuse('it has no previous value')
  if (previous.state !== 'active') throw refuse('its previous value has been revoked, or has expired')
  if (hasExpired(previous, run.clock.now())) throw refuse('its previous value has expired')

  const { id, origin, handle } = previous
  const value = await run.secrets.read(record.location, id)
  if (!value) throw refuse('the store no longer has its previous value')
  const revoked = origin && handle && (await (await run.issuerFor(origin, address)).isRevoked?.(handle))
  if (revoked || (await isBarred(run, record, value))) throw refuse('its previous value has been revoked')
  return id
}
