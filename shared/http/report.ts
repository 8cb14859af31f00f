import * as z from 'zod'
import { duration, toMilliseconds } from '../core/duration.ts'
import { REPORT_FORMATS, reportFile } from '../usecases/queries/report/render.ts'
import { auditReport } from '../usecases/queries/report/report.ts'
import type { RequestContext } from './context.ts'
import { bundleFilter } from './filters.ts'
import { parseInput } from './input.ts'
import { refusal } from './problem.ts'

/** Lambda refuses a reply of over 6 MB, and encoding can add a third to what is counted here. */
const MAX_REPORT_MB = 4
const SINCE = 'write a duration such as 30d, a date, or a time with its zone, such as 2027-01-31T09:00:00Z'

/** Strict, since a misspelt `since` would give an auditor another period than was asked for. */
export const reportInput = z.strictObject({
  ...bundleFilter.shape,
  since: z
    .union([duration.max(20, SINCE), z.iso.date(SINCE), z.iso.datetime({ offset: true, error: SINCE })], SINCE)
    .default('30d')
    .describe('A duration ago, a date (midnight UTC), or a time with its zone.'),
  format: z.enum(REPORT_FORMATS).default('json'),
})

/** The audit report as a file, for a caller of either role. */
export async function downloadReport(c: RequestContext, query: unknown): Promise<Response> {
  const { engine } = c.var
  const { since, format, bundle } = parseInput(reportInput, query)
  const start = duration.safeParse(since).success
    ? Math.max(0, engine.clock.now().getTime() - toMilliseconds(since))
    : since
  const { name, contentType, body } = reportFile(await auditReport(engine, { since: new Date(start), bundle }), format)
  if (Buffer.byteLength(body) > MAX_REPORT_MB * 1_000_000) {
    throw refusal(
      422,
      `this report is over ${MAX_REPORT_MB} MB: choose a later start or one bundle, or run \`driftwarden report\`, which has no limit`,
    )
  }
  return c.body(body, 200, { 'content-type': contentType, 'content-disposition': `attachment; filename="${name}"` })
}
