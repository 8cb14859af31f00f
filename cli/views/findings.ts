import type { FindingDraft, Severity } from '../../shared/core/finding.ts'
import { plural } from '../../shared/core/text.ts'
import { countsAsDrift } from '../../shared/usecases/queries/status.ts'
import { isUnreadable } from '../exit-code.ts'
import {
  alarm,
  bold,
  dim,
  green,
  indent,
  type Line,
  type Paint,
  paragraphs,
  red,
  table,
  yellow,
} from '../terminal/line.ts'
import { changesLines } from './difference.ts'

export type ShownFinding = FindingDraft & { silenced_until?: string }

const PAINT: Record<Severity, Paint> = { info: dim, low: yellow, high: red, critical: alarm }
const MAX_IN_FULL = 50
const MAX_ASIDE = 20

/** The first findings with their differences, the rest of the drift by name, and then a few that do not count. */
export function findingsLines(findings: readonly ShownFinding[], full = false): Line[] {
  const drift = findings.filter(countsAsDrift)
  const aside = findings.filter((finding) => !countsAsDrift(finding))
  const [detailed, listed] = full ? [drift.length, aside.length] : [MAX_IN_FULL, MAX_ASIDE]
  const hidden = aside.length - listed
  return paragraphs(
    drift.slice(0, detailed).flatMap((finding, index) => [...(index > 0 ? [''] : []), ...findingLines(finding, full)]),
    table(drift.slice(detailed).map(({ severity, type, address }) => [PAINT[severity](severity), type, address])),
    aside.length > 0
      ? [
          dim('Not counted as drift:'),
          ...indent(table(aside.slice(0, listed).map(asideRow))),
          ...(hidden > 0 ? [dim(`  … and ${hidden} more (see --full)`)] : []),
        ]
      : [],
  )
}

export function findingLines({ severity, type, address, message, changes }: ShownFinding, full = false): Line[] {
  return [
    [PAINT[severity](`${severity} ${type}`), '  ', bold(address)],
    ...indent([message, ...changesLines(changes, full)]),
  ]
}

export function verdictLine(findings: readonly ShownFinding[], clean = 'No drift.'): Line {
  const drift = findings.filter(countsAsDrift)
  if (drift.length === 0) return green(clean)
  const counts = (['critical', 'high', 'low'] as const).flatMap((severity) => {
    const { length } = drift.filter((finding) => finding.severity === severity)
    return length > 0 ? [`${length} ${severity}`] : []
  })
  const caveat = drift.some(isUnreadable) ? ' Not everything could be read, so there may be more.' : ''
  return red(`${plural(drift.length, 'open finding')}: ${counts.join(', ')}.${caveat}`)
}

function asideRow({ type, address, message, silenced_until }: ShownFinding): string[] {
  return [type, address, silenced_until ? `silenced until ${silenced_until}` : type === 'unmanaged' ? '' : message]
}
