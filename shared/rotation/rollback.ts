import { parseAddress, secretCommand } from '../core/address.ts'
import { UserError } from '../core/errors.ts'
import { type Custody, reportDone } from './custody.ts'
import { isBarred } from './leak.ts'
import { abandon, amend, hasExpired, makeCurrent, pendingValue } from './transitions.ts'

/** Makes the previous value current again, as a new generation. */
export async function rollBack(custody: Custody): Promise<void> {
  const id = await usablePrevious(custody)
  await custody.save((record) => {
    const pending = pendingValue(record)
    return { ...(pending ? abandon(record, pending.id, custody.run.clock.now()) : record), rollingBackTo: id }
  })
  await finishRollback(custody, id, true)
}

export async function finishRollback(custody: Custody, id: string, byPerson: boolean): Promise<void> {
  const { run, lease } = custody
  await lease.keep()
  await run.secrets.promote(custody.record.location, id)
  const now = run.clock.now()
  await custody.save(
    (record) => amend(makeCurrent(record, id, now, byPerson), id, { restoredAt: now.toISOString() }),
    reportDone(
      custody,
      'rollback',
      `Generation ${custody.record.generation + 1} is current: it is the previous value again.`,
    ),
  )
}

async function usablePrevious({ run, record, address }: Custody): Promise<string> {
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
