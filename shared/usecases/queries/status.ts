import { FINDING_TYPES, type Finding, type FindingType, SEVERITIES, type Severity } from '../../core/finding.ts'
import { assertBundleExists, bundlesOnRecord, type Engine, targetsOf } from '../../engine/engine.ts'
import { pauseOn, silenceOn } from '../../ledger/controls.ts'
import { openFindings } from '../../ledger/journal.ts'
import { bundlePage, type Pause, SERVICE_PAGE, targetPage } from '../../ledger/page.ts'
import { readScanStatus, type ScanStatus } from '../../ledger/scan-status.ts'

export type OpenFinding = Finding & { silenced_until?: string }

export interface Summary {
  total: number
  /** Those that count: neither `info` nor silenced. */
  drift: number
  /** Of those that count. */
  unreadable: number
  silenced: number
  by_severity: Record<Severity, number>
  by_type: Record<FindingType, number>
}

export interface TargetStatus {
  name: string
  platform: string
  lastScan?: ScanStatus
  pause?: Pause
}

export interface Status {
  /** The most severe first. */
  findings: OpenFinding[]
  summary: Summary
  targets: TargetStatus[]
  /** A pause on the whole service. */
  pause?: Pause
  /** Events that some destination has yet to take. */
  undelivered: number
}

/** What the ledger knows. It reads no platform. */
export async function status(engine: Engine, { bundle }: { bundle?: string } = {}): Promise<Status> {
  const { ledger, bucket, clock } = engine
  const config = await engine.declared.config()
  assertBundleExists(config, bundle)
  const targets = targetsOf(config, bundle)
  const bundles = await bundlesOnRecord(engine, config)
  const names = [...targets.map(({ name }) => targetPage(name)), ...bundles.map(bundlePage)]
  const [service, ...pages] = await Promise.all([ledger.read(SERVICE_PAGE), ...names.map((name) => ledger.read(name))])

  const concernsBundle = (finding: Finding): boolean =>
    bundle === undefined || finding.bundle === bundle || (finding.bundle === null && finding.type !== 'unmanaged')
  const findings = [service, ...pages]
    .flatMap(openFindings)
    .filter(concernsBundle)
    .map((finding): OpenFinding => {
      const silence = silenceOn(service, finding.address, clock.now())
      return silence ? { ...finding, silenced_until: silence.until } : finding
    })
    .sort(mostSevereFirst)
  const describe = async ({ name, platform }: (typeof targets)[number]): Promise<TargetStatus> => {
    return {
      name,
      platform: platform.name,
      lastScan: await readScanStatus(bucket, name),
      pause: pauseOn(service, name),
    }
  }
  return {
    findings,
    summary: summarise(findings),
    targets: await Promise.all(targets.map(describe)),
    pause: pauseOn(service),
    undelivered: [service, ...pages].flatMap(({ outbox }) => outbox).filter(({ inHistory }) => inHistory).length,
  }
}

export function countsAsDrift({ severity, silenced_until }: Pick<OpenFinding, 'severity' | 'silenced_until'>): boolean {
  return severity !== 'info' && silenced_until === undefined
}

export function summarise(findings: readonly OpenFinding[]): Summary {
  const drift = findings.filter(countsAsDrift)
  const tally = <K extends string>(keys: readonly K[], keyOf: (finding: Finding) => K): Record<K, number> =>
    Object.fromEntries(keys.map((key) => [key, findings.filter((finding) => keyOf(finding) === key).length])) as Record<
      K,
      number
    >
  return {
    total: findings.length,
    drift: drift.length,
    unreadable: drift.filter(({ type }) => type === 'unreadable').length,
    silenced: findings.filter(({ silenced_until }) => silenced_until).length,
    by_severity: tally(SEVERITIES, ({ severity }) => severity),
    by_type: tally(FINDING_TYPES, ({ type }) => type),
  }
}

function mostSevereFirst(a: Finding, b: Finding): number {
  const [first, second] = [`${a.address} ${a.type}`, `${b.address} ${b.type}`]
  return (
    SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) || Number(first > second) - Number(first < second)
  )
}
