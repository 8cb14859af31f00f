import type { DesiredState } from '../core/desired-state.ts'
import type { FindingDraft } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import type { Consumer } from '../ledger/secret-record.ts'
import type { StepOutcome } from '../reconcile/apply/ledger-writer.ts'
import { readConsumers } from './consumers.ts'
import { type Engine, readSecretRecords } from './engine.ts'
import { noticeSecrets } from './notice-secrets.ts'
import { reconcileUnattended } from './reconcile-target.ts'
import { retireSecrets } from './retire-secrets.ts'
import { reviewSecrets } from './review-secrets.ts'

export interface Delivery {
  outcomes: StepOutcome[]
  /** Targets that could not be read. */
  failures: FindingDraft[]
  /** Consumers that still hold an older value, and why, where that is known. */
  behind: (Consumer & { reason?: string })[]
}

/** Sends the new values of these secrets to their consumers now, rather than by way of the queue. */
export async function deliver(engine: Engine, desired: DesiredState, addresses: readonly string[]): Promise<Delivery> {
  const locations = new Set(addresses.map((address) => desired.secrets.get(address)?.location))
  const sharing = [...desired.secrets.values()].filter(({ location }) => locations.has(location))
  const scope = { bundles: [...new Set(sharing.map(({ bundle }) => bundle))] }
  if (sharing.length > addresses.length)
    await noticeSecrets(engine, desired, { ...scope, suspects: ({ location }) => locations.has(location) })

  const targets = [...desired.config.targets.values()]
  const results = (
    await all(targets.map((target) => reconcileUnattended(engine, desired, target, 'deliveries')))
  ).flatMap((result) => result ?? [])
  await retireSecrets(engine, desired, scope)
  await reviewSecrets(engine, desired, scope)

  const records = await readSecretRecords(engine, desired)
  const consumersOf = await readConsumers(engine, desired, records)
  const held = new Map(results.flatMap((result) => [...result.held()]))
  const behind = addresses.flatMap((address) => {
    const record = records.get(address)
    return consumersOf(record).filter(({ generation }) => generation < (record?.generation ?? 0))
  })
  return {
    outcomes: results.flatMap(({ outcomes }) => outcomes),
    failures: results.flatMap(({ failure }) => failure ?? []),
    behind: behind.map((consumer) => ({ ...consumer, reason: held.get(consumer.address)?.blocked })),
  }
}
