import type { Address } from '../core/address.ts'
import { parseAddress } from '../core/address.ts'
import { groupBy, sameData } from '../core/data.ts'
import { withDispute } from '../ledger/evidence.ts'
import { bundlePage, SERVICE_PAGE } from '../ledger/page.ts'
import type { SecretRecord } from '../ledger/secret-record.ts'
import type { TargetState } from '../reconcile/observe/target-state.ts'
import { amend } from '../rotation/transitions.ts'
import type { Engine } from './engine.ts'
import { enqueue } from './engine.ts'

/** Saves what a read of a target showed that is not for its own page, so that every other target and job heeds it too. */
export async function recordEvidence(engine: Engine, state: TargetState): Promise<void> {
  await pinWorkspace(engine, state)
  await amendSecrets(engine, state)
}

async function pinWorkspace({ ledger }: Engine, { target, workspace }: TargetState): Promise<void> {
  if (workspace === undefined) return
  await ledger.update(SERVICE_PAGE, (draft) => {
    draft.workspaces = { ...draft.workspaces, [target.name]: workspace }
  })
}

/** A value is judged again as it is saved, since its record may have moved on during the read. */
async function amendSecrets(engine: Engine, { desired, disputes, exposures }: TargetState): Promise<void> {
  const changes = [
    ...[...disputes].map(([secret, holdings]): Change => [secret, (record) => withDispute(record, { holdings })]),
    ...[...exposures].flatMap(([address, found]) =>
      found.map(({ secret, version }): Change => [secret, (record) => withExposure(record, version, address)]),
    ),
  ]
  for (const [bundle, ofBundle] of groupBy(changes, ([secret]) => parseAddress(secret).scope)) {
    let isNews = false
    await engine.ledger.update(bundlePage(bundle), (draft) => {
      for (const [secret, change] of ofBundle) {
        const address = draft.secrets.get(secret) ? secret : (desired.secrets.get(secret)?.movedFrom ?? secret)
        const record = draft.secrets.get(address)
        if (!record) continue
        draft.secrets.set(address, change(record))
        isNews ||= !sameData(draft.secrets.get(address), record)
      }
    })
    // That job opens the findings about secrets.
    if (isNews) await enqueue(engine, 'rotate', [bundle])
  }
}

type Change = [secret: Address, change: (record: SecretRecord) => SecretRecord]

function withExposure(record: SecretRecord, version: string, exposedIn: Address): SecretRecord {
  return record.values.some((value) => value.id === version && value.exposedIn)
    ? record
    : amend(record, version, { exposedIn })
}
