import { secretCommand } from '../core/address.ts'
import { UserError } from '../core/errors.ts'
import type { DeclaredSecret } from '../core/estate.ts'
import { sentence } from '../core/text.ts'
import { LeaseLost } from '../ledger/lease.ts'
import { isSameFailure } from '../ledger/retry.ts'
import { isDeliverable, type SecretRecord } from '../ledger/secret-record.ts'
import { type Custody, type RotationRun, reportDone, withCustody } from './custody.ts'
import { issueNext, NeedsPerson, type Occasion } from './issue.ts'
import { findArrivals, withArrival } from './notice.ts'
import { finishRollback } from './rollback.ts'
import { makeCurrent, newRecord, pendingValue, versionOf } from './transitions.ts'

export interface RotationResult {
  address: string
  /** `resent`: there is no issuer, so nothing was replaced. `overtaken`: another run had just done it. */
  outcome: 'rotated' | 'resent' | 'overtaken' | 'blocked' | 'failed'
  generation: number
  /** Why it is blocked, or failed. */
  message?: string
}

export interface Request extends Occasion {
  secret: DeclaredSecret
  /** A generation after this one, or one made after `since`, already answers the request. */
  generation: number
  since?: Date
}

/** Starts one new generation of a secret, however many runs ask for it at once. */
export function rotateSecret(run: RotationRun, request: Request): Promise<RotationResult> {
  return withCustody(run, request.secret, newRecord(request.secret), (custody) => rotateInCustody(custody, request))
}

export async function rotateInCustody(custody: Custody, request: Request): Promise<RotationResult> {
  const result = (outcome: RotationResult['outcome'], message?: string): RotationResult => {
    return { address: custody.address, outcome, generation: custody.record.generation, message }
  }
  if (isOvertaken(custody.record, request)) return result('overtaken')
  try {
    return result(await advance(custody, request))
  } catch (error) {
    if (error instanceof LeaseLost) throw error
    const message = sentence(custody.run.redactor.explain(error))
    if (error instanceof NeedsPerson) return result('blocked', message)
    await recordFailure(custody, message, request.byPerson)
    return result('failed', message)
  }
}

function isOvertaken({ generation, changedAt, urgent }: SecretRecord, request: Request): boolean {
  const justNow =
    urgent && changedAt !== undefined && request.since !== undefined && new Date(changedAt) > request.since
  return generation > request.generation || justNow === true
}

async function advance(custody: Custody, request: Request): Promise<RotationResult['outcome']> {
  const { secret, byPerson } = request
  const { run, record } = custody
  if (record.rollingBackTo) {
    await finishRollback(custody, record.rollingBackTo, byPerson)
    if (request.reason === 'resume') return 'rotated'
  }
  if (!secret.origin) return resend(custody, request)

  const [arrival] = pendingValue(record)
    ? await findArrivals(run, [secret], new Map([[secret.address, record]]), () => true)
    : []
  if (arrival) await custody.save((stored) => withArrival(stored, arrival, run.clock.now()))
  if (arrival && !arrival.barred && request.reason === 'resume') return 'overtaken'
  await issueNext(custody, secret, secret.origin, request)
  return 'rotated'
}

async function resend(custody: Custody, { secret, byPerson }: Request): Promise<'resent'> {
  const { address, name } = secret
  if (!isDeliverable(custody.record)) {
    throw new NeedsPerson(`It has no issuer, and no value to send again. Run ${secretCommand('secret set', address)}.`)
  }
  await custody.save(
    (record) => {
      if (!record.current) throw new UserError(`${name} has no value`)
      return {
        ...makeCurrent(record, record.current, custody.run.clock.now(), byPerson),
        declaredVersion: versionOf(secret),
      }
    },
    reportDone(custody, 'resend', 'It has no issuer, so nothing was replaced: the current value is sent again.'),
  )
  return 'resent'
}

async function recordFailure(custody: Custody, message: string, byPerson: boolean): Promise<void> {
  const { run, address, bundle, record } = custody
  const repeated = isSameFailure(record.failures?.message, message)
  const failures = {
    count: (record.failures?.count ?? 0) + 1,
    at: run.clock.now().toISOString(),
    message: repeated ? (record.failures?.message ?? message) : message,
  }
  run.log.warn({ address, error: message }, 'a rotation failed')
  await custody.save(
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
