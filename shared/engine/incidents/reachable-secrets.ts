import type { Address } from '../../core/address.ts'
import type { Session } from '../../core/session.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'
import type { Engine } from '../engine.ts'
import { type Known, readKnown } from './subject.ts'

/** Our secrets in the sessions' vaults and launchers. Another target may open the same workspace, so each is looked at. */
export async function reachableSecrets(
  engine: Engine,
  known: Known,
  records: SecretRecords,
  sessions: readonly Session[],
): Promise<Address[]> {
  const held = new Set(sessions.flatMap(({ vaults, launcher }) => [...vaults, ...(launcher ? [launcher] : [])]))
  if (held.size === 0) return []
  const { desired, target } = known
  const siblings = [...desired.config.targets.values()].filter(
    (one) => one !== target && one.platform === target.platform,
  )
  const ledgers = [known, ...(await Promise.all(siblings.map((one) => readKnown(engine, desired, one))))]
  const byLineage = new Map([...records].map(([address, { lineage }]) => [lineage, address]))
  const secrets = ledgers
    .flatMap(({ bindings }) => [...bindings])
    .filter(([, { id }]) => held.has(id.split('/')[0] ?? id))
    .flatMap(([address, { sent = {} }]) => [
      // What was sent stays there when its declaration changes or goes, and what is declared may have come another way.
      ...Object.values(sent).flatMap(({ lineage }) => byLineage.get(lineage) ?? []),
      ...(desired.resources.get(address)?.secrets ?? []).map((field) => field.address),
    ])
  return [...new Set(secrets)].sort()
}
