import { Option } from 'commander'
import { UserError } from '../../shared/core/errors.ts'
import { REPORT_FORMATS, type ReportFormat, reportLines } from '../../shared/usecases/queries/report/render.ts'
import { auditReport } from '../../shared/usecases/queries/report/report.ts'
import type { Define, Example } from '../command.ts'
import { pastTime } from '../options.ts'

const DEFAULT_PERIOD = '30d'

export const examples: Example[] = [
  ['driftwarden report > audit.md', 'The last 30 days, in Markdown'],
  ['driftwarden report --since 2027-01-01 --format csv > audit.csv', 'The year so far, for a spreadsheet'],
]

export const define: Define = (command, session) => {
  const parseTime = pastTime(session.host.startedAt)
  command
    .addOption(
      new Option('--since <time>', 'a duration ago, a date (midnight UTC), or a timestamp with its zone')
        .argParser(parseTime)
        .default(parseTime(DEFAULT_PERIOD), DEFAULT_PERIOD),
    )
    .addOption(new Option('--format <format>', 'how to write it (default: markdown)').choices(REPORT_FORMATS))
    .action(async ({ since, format }: { since: Date; format?: ReportFormat }) => {
      const { json, bundle } = session.flags
      if (json && format && format !== 'json') throw new UserError(`give either --json or --format ${format}`)
      const { engine } = await session.open('read')
      session.out.progress('Reading the history')
      const data = await auditReport(engine, { since, bundle })
      session.report({ data, lines: json ? [] : reportLines(data, format ?? 'markdown') })
    })
}
