import { parseAddress } from '../../core/address.ts'
import { digest } from '../../core/data.ts'
import { FINDING_TYPES, type Finding, type FindingType, SEVERITIES, type Severity } from '../../core/finding.ts'
import { assertBundleExists, type Engine, readService, targetsOf } from '../../engine/engine.ts'
import { findingsAboutPages } from '../../engine/review-declared.ts'
import { pauseOn, silenceOn } from '../../ledger/controls.ts'
import { openFindings } from '../../ledger/journal.ts'
import { bundlePage, type Pause, targetPage } from '../../ledger/page.ts'
import { readScanStatus, type ScanStatus } from '../../ledger/scan-status.ts'
import { isStandInFinding } from '../../ledger/service-stand-in.ts'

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
  const [service, ledgerPages] = await Promise.all([readService(engine), ledger.pages()])
  const shown = new Set(targets.map(({ name }) => targetPage(name)))
  const pages = [...ledgerPages.sound].flatMap(([name, page]) =>
    shown.has(name) || name.startsWith(bundlePage('')) ? page : [],
  )
  // No scan may have recorded these yet.
  const aboutPages = findingsAboutPages(ledgerPages)
  const unrecorded = aboutPages
    .filter((draft) => !openFindings(service).some(({ message }) => message.includes(draft.message)))
    .map((draft): Finding => ({ id: digest(draft), ...draft, first_seen: clock.now().toISOString() }))
  // A silence on a target or bundle is about its drift. It must not hide that nothing is being compared.
  const isDamage = (finding: Finding): boolean =>
    isStandInFinding(finding) ||
    (finding.type === 'unreadable' && aboutPages.some(({ message }) => finding.message.includes(message)))

  const concernsBundle = (finding: Finding): boolean =>
    bundle === undefined ||
    finding.bundle === bundle ||
    (finding.bundle === null && !['unmanaged', 'violation'].includes(finding.type))
  const findings = [...[service, ...pages].flatMap(openFindings), ...unrecorded]
    .filter(concernsBundle)
    .map((finding): OpenFinding => {
      const silence = silenceOn(service, finding.address, clock.now())
      return silence && !isDamage(finding) ? { ...finding, silenced_until: silence.until } : finding
    })
    .map((finding) => (pauseOn(service, parseAddress(finding.address).scope) ? whilePaused(finding) : finding))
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

/** The stored message stays as it is, or a pause would send an alert for every open finding. */
function whilePaused(finding: OpenFinding): OpenFinding {
  return {
    ...finding,
    message: finding.message.replace(/(is healed|is sent) automatically/, '$1 once the pause is lifted'),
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
