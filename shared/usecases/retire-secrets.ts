import { type Estate, mintingTarget } from '../core/estate.ts'
import { inParallel } from '../core/parallel.ts'
import { pauseOn } from '../ledger/controls.ts'
import { bundlePage, type Page } from '../ledger/page.ts'
import type { SecretRecord } from '../ledger/secret-record.ts'
import { withCustody } from '../rotation/custody.ts'
import { dropIfRevoked, noteReleases, pastOverlap, retire, revokeDoomed } from '../rotation/retire.ts'
import { abandon, pendingValue } from '../rotation/transitions.ts'
import { withIssuers } from './connect.ts'
import { readConsumers } from './consumers.ts'
import { type Engine, readSecretRecords, servicePage } from './engine.ts'

import type { SecretScope } from './secret-scope.ts'

/** Starts the overlap of old values that nobody holds, and revokes those that are past it, leaked or given up. */
export async function retireSecrets(engine: Engine, estate: Estate, scope: SecretScope): Promise<void> {
  const { clock, ledger } = engine
  const service = await servicePage(engine)
  const records = await readSecretRecords(engine, estate)
  const consumersOf = await readConsumers(engine, estate, records)
  const run = withIssuers(engine, estate)

  for (const bundle of scope.bundles) {
    const page = await ledger.update(bundlePage(bundle), (draft) => {
      for (const [address, record] of Object.entries(draft.secrets)) {
        // Consumers were counted for the generations known then. A later one has yet to be delivered.
        if (record.generation === records.get(address)?.generation) {
          draft.secrets[address] = noteReleases(record, consumersOf(record), clock.now())
        }
      }
    })
    await inParallel(Object.entries(page.secrets), async ([address, record]) => {
      const secret = estate.secrets.get(address)
      if (!secret && !estate.broken.has(bundle)) await dropIfRevoked(run, { address, bundle }, record)
      const mayRetire =
        secret?.policy.mode !== 'observe' &&
        !isPaused(service, record) &&
        pastOverlap(record, secret?.overlap, clock.now()).length > 0
      const stranded = !secret?.origin && !estate.broken.has(bundle) && pendingValue(record)
      if (engine.shouldStop() || !(mayRetire || stranded || record.values.some(({ state }) => state === 'doomed')))
        return
      await withCustody(run, { address, bundle }, record, async (custody) => {
        if (stranded)
          await custody.save((stored) =>
            pendingValue(stored)?.id === stranded.id ? abandon(stored, stranded.id, clock.now()) : stored,
          )
        if (mayRetire) await retire(custody, secret?.overlap)
        await revokeDoomed(custody)
      })
    })
  }
}

function isPaused(service: Page, { values }: SecretRecord): boolean {
  return values.some(({ origin }) => pauseOn(service, mintingTarget(origin)))
}
