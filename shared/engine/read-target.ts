import type { DesiredState, Target } from '../core/desired-state.ts'
import type { FindingDraft } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import { openFindings } from '../ledger/journal.ts'
import { type Lease, LeaseLost, withLease } from '../ledger/lease.ts'
import { targetPage } from '../ledger/page.ts'
import { isSameFailure } from '../ledger/retry.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { WrongAccount } from '../reconcile/observe/absences.ts'
import { observe } from '../reconcile/observe/observe.ts'
import type { Focus, TargetState } from '../reconcile/observe/target-state.ts'
import { secretOf } from '../reconcile/plan/prune.ts'
import { connect } from './connect.ts'
import { readConsumers } from './consumers.ts'
import { type Engine, readSecretRecords } from './engine.ts'

// What scans and writes of a target share.

export interface ReadOptions {
  focus?: Focus
  lease?: Lease
  expectEmpty?: boolean
  everything?: boolean
}

/** Scans take the lease as writers do. So none sees a write half done, and no older draft is saved over a newer. */
export function withTarget<T>(engine: Engine, target: Target, work: (lease: Lease) => Promise<T>): Promise<T> {
  return withLease(engine, { name: targetPage(target.name), requestMs: target.timeoutMs }, work)
}

/** A read, or the one finding that stands in its place. */
export async function readTarget(
  engine: Engine,
  desired: DesiredState,
  target: Target,
  { focus, lease, ...options }: ReadOptions = {},
): Promise<TargetState | FindingDraft> {
  const page = await engine.ledger.read(targetPage(target.name))
  engine.progress(`Reading ${target.name}`, 0, 0)
  try {
    const client = await connect(engine, target, lease)
    const readSecrets = (): Promise<SecretRecords> => readSecretRecords(engine, desired)
    const request = { target, client, page, clock: engine.clock, desired, readSecrets, ...options }
    const state = await observe(request, focus)
    await noteHolders(engine, state)
    return state
  } catch (error) {
    if (error instanceof LeaseLost) throw error
    const about = { address: target.name, bundle: null, changes: [] }
    const cause = engine.redactor.explain(error)
    engine.log.warn({ target: target.name, error: cause }, 'a target could not be read')
    if (error instanceof WrongAccount) return { ...about, type: 'blocked', severity: 'critical', message: cause }
    const message = `It could not be read in full, so nothing is concluded from it: ${cause.replace(/\.$/, '')}. To check it, run \`driftwarden doctor\`.`
    const earlier = openFindings(page).find(
      ({ type, address }) => type === 'unreadable' && address === target.name,
    )?.message
    return {
      ...about,
      type: 'unreadable',
      severity: 'high',
      message: earlier && isSameFailure(earlier, message) ? earlier : message,
    }
  }
}

/** Pruning a token revokes it, and what holds its value is on the pages of other targets. */
async function noteHolders(engine: Engine, { desired, secrets, orphans }: TargetState): Promise<void> {
  const owners = [...orphans.values()].filter(({ kind }) => kind.issuer)
  if (owners.length === 0) return
  const consumersOf = await readConsumers(engine, desired, secrets)
  for (const orphan of owners) {
    orphan.holders = [...new Set(consumersOf(secrets.get(secretOf(orphan))).map(({ address }) => address))].sort()
  }
}

export async function readTargets(
  engine: Engine,
  desired: DesiredState,
  targets: readonly Target[],
  expectEmpty?: boolean,
): Promise<{ states: TargetState[]; failures: FindingDraft[] }> {
  const looks = await all(targets.map((target) => readTarget(engine, desired, target, { expectEmpty })))
  return { states: looks.filter(wasRead), failures: looks.flatMap((found) => (wasRead(found) ? [] : [found])) }
}

export function wasRead(result: TargetState | FindingDraft): result is TargetState {
  return 'matches' in result
}
