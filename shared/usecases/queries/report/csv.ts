import { printable } from '../../../core/text.ts'
import { isDealtWith } from './drift.ts'
import type { AuditReport } from './report.ts'
import type { SecretEntry } from './secrets.ts'
import { CAUSES, OUTCOMES, ROTATION_KINDS, STATUSES, timeliness } from './wording.ts'

const COLUMNS = ['section', 'address', 'what', 'verdict', 'from', 'to', 'seconds', 'actor', 'detail'] as const
type Row = { [Column in (typeof COLUMNS)[number]]?: string | number | null }

/**
 * The places where a spreadsheet would start a formula. Where its list separator is a semicolon, it starts a new cell
 * after each, whatever the quotes say.
 */
const FORMULA = /(^|;)(?=[\s"]*[-=+@＝＋－＠])/g
/** A spreadsheet would turn a name such as 007, 1e5 or 3-1 into a number or a date. */
const NUMERIC = /^[\s.]*\d[\d\s.,:/%eE+-]*$/

/** One table, so that it can be sorted and filtered: `section` says what each row is. */
export function reportCsv(report: AuditReport): string[] {
  return [COLUMNS.join(','), ...rowsOf(report).map((row) => COLUMNS.map((column) => cell(row[column])).join(','))]
}

function rowsOf({ since, until, bundle, warnings, secrets, drift, scan_gaps, actions }: AuditReport): Row[] {
  return [
    { section: 'period', address: bundle, from: since, to: until },
    ...warnings.map((detail) => ({ section: 'warning', detail })),
    ...secrets.flatMap(secretRows),
    ...drift.map((entry) => ({
      section: 'drift',
      address: entry.address,
      what: OUTCOMES[entry.outcome],
      verdict: isDealtWith(entry) ? 'dealt with' : 'not dealt with',
      from: entry.first_seen,
      to: entry.ended_at,
      seconds: entry.seconds,
      actor: entry.actor,
      detail: `${entry.type} (${entry.severity}): ${entry.paths.join(', ') || entry.message}`,
    })),
    ...scan_gaps.map(({ target, cause, ...gap }) => ({
      section: 'scan_gap',
      address: target,
      what: CAUSES[cause],
      ...gap,
    })),
    ...actions.map(({ at, actor, action, address, failed, message }) => ({
      section: 'action',
      address,
      what: action,
      verdict: failed ? 'failed' : '',
      from: at,
      actor,
      detail: message,
    })),
  ]
}

function secretRows({ address, status, every, issuer, created_at, due_at, consumers, rotations }: SecretEntry): Row[] {
  const what = every && `every ${every}`
  return [
    { section: 'secret', address, what, verdict: STATUSES[status], from: created_at, to: due_at, detail: issuer },
    ...consumers.map((consumer) => ({
      section: 'consumer',
      address,
      what: consumer.address,
      verdict: consumer.behind ? 'lacks the current value' : 'has the current value',
      detail: consumer.path,
    })),
    ...rotations.map((rotation) => ({
      section: 'rotation',
      address,
      what: ROTATION_KINDS[rotation.kind],
      verdict: timeliness(rotation),
      from: rotation.at,
      seconds: rotation.age_seconds,
      actor: rotation.actor,
      detail: rotation.message,
    })),
  ]
}

function cell(value: Row[keyof Row]): string {
  if (typeof value !== 'string') return String(value ?? '')
  const text = NUMERIC.test(value) ? `'${printable(value)}` : printable(value).replace(FORMULA, "$1'")
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text
}
