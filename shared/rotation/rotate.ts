import { secretCommand } from '../core/address.ts'
import type { DeclaredSecret } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import { sentence } from '../core/text.ts'
import { LeaseLost } from '../ledger/lease.ts'
import { isSameFailure } from '../ledger/retry.ts'
import { isDeliverable, type SecretRecord } from '../ledger/secret-record.ts'
import { assertUndisputed, checkStore } from './check-store.ts'
import { issueNext, type RotationCause } from './issue.ts'
import { type LockedSecret, type RotationRun, reportDone, withSecretLock } from './locked-secret.ts'
import { NeedsPerson } from './needs-person.ts'
import { findStoreChanges, isUsable, withNewVersion } from './notice.ts'
import { finishRollback } from './rollback.ts'
import { makeCurrent, newRecord, pendingValue, versionOf } from './transitions.ts'
import { verifySupplied } from './verify-supplied.ts'

export interface RotationResult {
  address: string
  /** `resent`: there is no issuer, so nothing was replaced. `overtaken`: another run had just done it. */
  outcome: 'rotated' | 'resent' | 'overtaken' | 'blocked' | 'failed'
  generation: number
  /** Why it is blocked, or failed. */
  message?: string
}

export interface Request extends RotationCause {
  secret: DeclaredSecret
  /** A generation after this one, or one made after `since`, already answers the request. */
  generation: number
  since?: Date
}

/** Starts one new generation of a secret, however many runs ask for it at once. */
export function rotateSecret(run: RotationRun, request: Request): Promise<RotationResult> {
  return withSecretLock(run, request.secret, newRecord(request.secret), (locked) => rotateLocked(locked, request))
}

export async function rotateLocked(locked: LockedSecret, request: Request): Promise<RotationResult> {
  const result = (outcome: RotationResult['outcome'], message?: string): RotationResult => {
    return { address: locked.address, outcome, generation: locked.record.generation, message }
  }
  if (isOvertaken(locked.record, request)) return result('overtaken')
  try {
    return result(await advance(locked, request))
  } catch (error) {
    if (error instanceof LeaseLost) throw error
    const message = sentence(locked.run.redactor.explain(error))
    if (error instanceof NeedsPerson) return result('blocked', message)
    await recordFailure(locked, message, request.byPerson)
    return result('failed', message)
  }
}

function isOvertaken({ generation, changedAt, urgent }: SecretRecord, request: Request): boolean {
  const justNow =
    urgent && changedAt !== undefined && request.since !== undefined && new Date(changedAt) > request.since
  return generation > request.generation || justNow === true
}

async function advance(locked: LockedSecret, request: Request): Promise<RotationResult['outcome']> {
  const { secret, byPerson } = request
  if (secret.origin) await checkStore(locked)
  assertUndisputed(locked)
  const { run, record } = locked
  if (record.rollingBackTo) {
    await finishRollback(locked, record.rollingBackTo, byPerson)
    if (request.reason === 'resume') return 'rotated'
  }
  if (!secret.origin) return resend(locked, request)

  const search = { secrets: [secret], records: new Map([[secret.address, record]]), suspects: () => true }
  const [change] = pendingValue(record) ? await verifySupplied(run, await findStoreChanges(run, search)) : []
  const supplied = change?.supplied
  if (supplied) await locked.save((stored) => withNewVersion(stored, supplied, run.clock.now()))
  if (isUsable(supplied) && request.reason === 'resume') return 'overtaken'
  await issueNext(locked, secret, secret.origin, request)
  return 'rotated'
}

async function resend(locked: LockedSecret, { secret, byPerson }: Request): Promise<'resent'> {
  const { address, name } = secret
  if (!isDeliverable(locked.record)) {
    throw new NeedsPerson(`It has no issuer, and no value to send again. Run ${secretCommand('secret set', address)}.`)
  }
  await locked.save(
    (record) => {
      if (!record.current) throw new UserError(`${name} has no value`)
      return {
        ...makeCurrent(record, record.current, locked.run.clock.now(), byPerson),
        declaredVersion: versionOf(secret),
      }
    },
    reportDone(locked, 'resend', 'It has no issuer, so nothing was replaced: the current value is sent again.'),
  )
  return 'resent'
}

async function recordFailure(locked: LockedSecret, message: string, byPerson: boolean): Promise<void> {
  const { run, address, bundle, record } = locked
  const repeated = isSameFailure(record.failures?.message, message)
  const failures = {
    count: (record.failures?.count ?? 0) + 1,
    at: run.clock.now().toISOString(),
    message: repeated ? (record.failures?.message ?? message) : message,
  }
  run.log.warn({ address, error: message }, 'a rotation failed')
  await locked.save(
    (stored) => ({ ...stored, failures }),
    (journal) => {
      if (repeated && !byPerson) return
      const advice = `Nothing was replaced. To try again, run ${secretCommand('rotate', address)}.`
      journal.report('driftwarden.rotation.failed', {
        address,
        bundle,
        action: 'rotate',
        severity: 'high',
        message: `Could not rotate it: ${message} ${advice}`,
      })
    },
  )
}
