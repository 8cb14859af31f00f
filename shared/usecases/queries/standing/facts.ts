import type { Address } from '../../../core/address.ts'
import { groupBy } from '../../../core/data.ts'
import type { DesiredState } from '../../../core/desired-state.ts'
import { type Engine, readSecretRecords, readService } from '../../../engine/engine.ts'
import { emptyPage, type Page, targetPage } from '../../../ledger/page.ts'
import { lastFullRead } from '../../../ledger/scan-status.ts'
import type { SecretRecords } from '../../../ledger/secret-record.ts'
import type { OpenFinding, Status, TargetStatus } from '../status.ts'

export interface TargetFacts extends TargetStatus {
  /** Empty if it is damaged, which a finding then says. */
  page: Page
  /** When its latest full read began. */
  readAt?: string
}

/** All that standings are derived from. */
export interface Facts {
  now: Date
  desired: DesiredState
  service: Page
  records: SecretRecords
  targets: ReadonlyMap<string, TargetFacts>
  findings: ReadonlyMap<Address, readonly OpenFinding[]>
}

/** `status` must be of every bundle, since one bundle's secret may be held by another's resource. */
export async function readFacts(engine: Engine, status: Status): Promise<Facts> {
  const desired = await engine.declared.load()
  const [service, pages, records] = await Promise.all([
    readService(engine),
    engine.ledger.readAll(),
    readSecretRecords(engine, desired),
  ])
  const now = engine.clock.now()
  const targets = status.targets.map((target): [string, TargetFacts] => {
    const page = pages.get(targetPage(target.name)) ?? emptyPage()
    return [target.name, { ...target, page, readAt: lastFullRead(page, target.lastScan?.lastRead, now) }]
  })
  const findings = groupBy(status.findings, ({ address }) => address)
  return { now, desired, service, records, targets: new Map(targets), findings }
}
