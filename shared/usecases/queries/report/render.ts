import { printable } from '../../../core/text.ts'
import { reportCsv } from './csv.ts'
import { reportMarkdown } from './markdown.ts'
import type { AuditReport } from './report.ts'

export const REPORT_FORMATS = ['markdown', 'csv', 'json'] as const
export type ReportFormat = (typeof REPORT_FORMATS)[number]

export interface ReportFile {
  /** Letters, digits, dots and hyphens, so it is safe in a header. */
  name: string
  contentType: string
  body: string
}

const FORMATS = {
  markdown: { lines: reportMarkdown, extension: 'md', type: 'text/markdown', start: '', lineEnd: '\n' },
  // Without a byte order mark, Excel does not read it as UTF-8.
  csv: { lines: reportCsv, extension: 'csv', type: 'text/csv', start: '\ufeff', lineEnd: '\r\n' },
  json: { lines: reportJson, extension: 'json', type: 'application/json', start: '', lineEnd: '\n' },
}

/** No line has a control or invisible character. */
export function reportLines(report: AuditReport, format: ReportFormat): string[] {
  return FORMATS[format].lines(report)
}

/** For a download. */
export function reportFile(report: AuditReport, format: ReportFormat): ReportFile {
  const { lines, extension, type, start, lineEnd } = FORMATS[format]
  return {
    name: `driftwarden-audit-${report.since.slice(0, 10)}-to-${report.until.slice(0, 10)}.${extension}`,
    contentType: `${type}; charset=utf-8`,
    body: start + lines(report).join(lineEnd) + lineEnd,
  }
}

function reportJson(report: AuditReport): string[] {
  return JSON.stringify(report, null, 2).split('\n').map(printable)
}
