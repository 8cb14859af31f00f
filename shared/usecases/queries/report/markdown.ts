import { groupBy } from '../../../core/data.ts'
import { plural, printable } from '../../../core/text.ts'
import { type DriftEntry, isDealtWith } from './drift.ts'
import type { AuditReport } from './report.ts'
import type { SecretEntry } from './secrets.ts'
import { CAUSES, lengthOf, OUTCOMES, ROTATION_KINDS, STATUSES, timeliness } from './wording.ts'

export function reportMarkdown(report: AuditReport): string[] {
  const { since, until, bundle, warnings, secrets, drift, scan_gaps, actions } = report
  const rotations = secrets.flatMap(({ address, rotations }) => rotations.map((one) => ({ address, ...one })))
  const wanting = Object.keys(STATUSES).flatMap((status) =>
    secrets.filter((secret) => secret.status === status && status !== 'on_time'),
  )
  return [
    '# Driftwarden audit report',
    '',
    `From ${time(since)} to ${time(until)}${bundle ? `, for the bundle ${text(bundle)}` : ''}. All times are UTC.`,
    '',
    ...warnings.map((warning) => `- **Incomplete:** ${text(warning)}`),
    ...summaryOf(report).map((line) => `- ${line}`),
    ...section('Secrets that need attention', SECRET_COLUMNS, wanting.map(secretRow)),
    ...section(
      'Secrets that are on time',
      SECRET_COLUMNS,
      secrets.filter((one) => one.status === 'on_time').map(secretRow),
    ),
    ...section(
      'Rotations',
      ['Secret', 'When', 'What', 'Age of the old value', 'Verdict', 'By'],
      rotations.map((one) => [
        text(one.address),
        time(one.at),
        ROTATION_KINDS[one.kind],
        length(one.age_seconds),
        timeliness(one),
        text(one.actor),
      ]),
    ),
    ...section(
      'Changes that were not dealt with',
      DRIFT_COLUMNS,
      drift.filter((one) => !isDealtWith(one)).map(driftRow),
    ),
    ...section('Changes that were dealt with', DRIFT_COLUMNS, drift.filter(isDealtWith).map(driftRow)),
    ...section(
      'Gaps in scanning',
      ['Target', 'From', 'To', 'Length', 'Why'],
      scan_gaps.map((gap) => [text(gap.target), time(gap.from), time(gap.to), length(gap.seconds), CAUSES[gap.cause]]),
    ),
    ...section(
      'Who did what',
      ['When', 'Who', 'Action', 'Address', 'Detail'],
      actions.map(({ at, actor, action, address, failed, message }) => [
        time(at),
        text(actor),
        text(action) + (failed ? ' (failed)' : ''),
        text(address),
        text(message),
      ]),
    ),
  ]
}

function summaryOf({ secrets, drift, scan_gaps }: AuditReport): string[] {
  const tally = (noun: string, labels: string[]): string => {
    const parts = [...groupBy(labels, String)].map(([label, { length }]) => `${length.toLocaleString('en')} ${label}`)
    return `${plural(labels.length, noun)}${parts.length > 0 ? `: ${parts.join('; ')}` : ''}.`
  }
  const gaps = plural(scan_gaps.length, 'gap')
  const longest = scan_gaps.reduce((most, { seconds }) => Math.max(most, seconds), 0)
  return [
    tally(
      'secret',
      secrets.map(({ status }) => STATUSES[status]),
    ),
    tally(
      'unapproved change',
      drift.map(({ outcome }) => OUTCOMES[outcome]),
    ),
    `${gaps} in scanning${scan_gaps.length > 0 ? `, the longest of ${lengthOf(longest)}` : ''}.`,
  ]
}

const SECRET_COLUMNS = ['Secret', 'Status', 'Period', 'Issuer', 'Value made', 'Due', 'Consumers']

function secretRow({
  address,
  status,
  every,
  issuer,
  created_at,
  due_at,
  consumers,
  overlapping,
}: SecretEntry): string[] {
  return [
    text(address),
    STATUSES[status] + (overlapping > 0 ? `; ${plural(overlapping, 'older value')} not yet revoked` : ''),
    every ?? (due_at ? 'its expiry' : ''),
    text(issuer),
    time(created_at),
    time(due_at),
    consumers.map(({ address, behind }) => text(address) + (behind ? ' (lacks the current value)' : '')).join(', '),
  ]
}

const DRIFT_COLUMNS = ['Address', 'Finding', 'Fields', 'Found', 'Open for', 'Outcome', 'By']

function driftRow({ address, severity, type, paths, first_seen, seconds, outcome, actor }: DriftEntry): string[] {
  const fields = paths.map(text).join(', ')
  return [
    text(address),
    `${type} (${severity})`,
    fields,
    time(first_seen),
    length(seconds),
    OUTCOMES[outcome],
    text(actor),
  ]
}

function section(title: string, columns: readonly string[], rows: readonly string[][]): string[] {
  const table = [columns, columns.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`)
  return ['', `## ${title}`, '', ...(rows.length > 0 ? table : ['None.'])]
}

/** Outside text stands in a code span, where no mention, link or markup takes effect. */
function text(value: string | null): string {
  if (!value) return ''
  // Renderers disagree on whether a bar that follows two backslashes ends the cell.
  const inCell = printable(value).replaceAll('\\|', '\\u005c|').replaceAll('|', '\\|')
  const longest = (inCell.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0)
  const [fence, padding] = ['`'.repeat(longest + 1), longest > 0 ? ' ' : '']
  return fence + padding + inCell + padding + fence
}

function time(timestamp: string | null): string {
  return timestamp?.slice(0, 19).replace('T', ' ') ?? ''
}

function length(seconds: number | null): string {
  return seconds === null ? '' : lengthOf(seconds)
}
