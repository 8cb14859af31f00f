import { parseAddress, SECRET_KIND } from '../../core/address.ts'
import type { Target } from '../../core/desired-state.ts'
import { type Engine, readSecretRecords } from '../../engine/engine.ts'
import { pendingAlertsIn } from '../../engine/route-alerts.ts'
import { isPast, unlessInFuture } from '../../ledger/scan-status.ts'
import { recordOf } from '../../ledger/secret-record.ts'
import { listSecrets, type SecretSummary } from './list-secrets.ts'
import { type OpenFinding, status, type TargetStatus } from './status.ts'

export interface TargetMeasures extends Pick<Target, 'name' | 'staleAfterMs'> {
  paused: boolean
  /** When the last scan that could read it began. */
  readAt?: string
  lastScan?: TargetStatus['lastScan']
}

export interface Measurements {
  /** `target` is empty for a finding about a secret, a bundle or the service. */
  findings: (OpenFinding & { target: string })[]
  targets: TargetMeasures[]
  /** `failures` counts the rotations that have failed since the last new value. */
  secrets: (SecretSummary & { failures: number })[]
  /** An event that a silence holds back is neither undelivered nor refused. */
  destinations: { name: string; undelivered: number; refused: number }[]
}

/** What monitoring is told. It all comes from the bucket, so every process that shares one gives the same. */
export async function measurements(engine: Engine): Promise<Measurements> {
  const desired = await engine.declared.load()
  const { targets, alerts } = desired.config
  const [found, secrets, records, pages] = await Promise.all([
    status(engine),
    listSecrets(engine),
    readSecretRecords(engine, desired),
    engine.ledger.readAll(),
  ])
  const now = engine.clock.now()
  const pending = pendingAlertsIn(engine, pages, [...alerts.values()])

  const targetOf = ({ address, bundle }: OpenFinding): string => {
    const { scope, kind } = parseAddress(address)
    // A bundle may have the name of a target.
    return targets.has(scope) && kind !== SECRET_KIND && address !== bundle ? scope : ''
  }
  const measure = ({ name, staleAfterMs }: Target): TargetMeasures => {
    const { pause, lastScan } = found.targets.find((target) => target.name === name) ?? {}
    const readAt = lastScan?.lastRead?.at
    return {
      name,
      staleAfterMs,
      paused: pause !== undefined,
      readAt: readAt && isPast(readAt, now) ? readAt : undefined,
      lastScan: unlessInFuture(lastScan, now),
    }
  }
  return {
    findings: found.findings.map((finding) => ({ ...finding, target: targetOf(finding) })),
    targets: [...targets.values()].map(measure),
    secrets: secrets.map((secret) => {
      const declared = desired.secrets.get(secret.address)
      return { ...secret, failures: (declared && recordOf(records, declared)?.failures?.count) ?? 0 }
    }),
    destinations: [...alerts.keys()].map((name) => ({
      name,
      undelivered: pending.filter(({ owed, held }) => owed.has(name) && !held).length,
      refused: pending.filter(({ refused }) => refused.has(name)).length,
    })),
  }
}
