import { CronPattern } from 'croner'
import * as z from 'zod'

const NAMES = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)\b/gi
const FIVE_PLAIN_FIELDS = /^[\d*,/-]+(\s+[\d*,/-]+){4}$/
/** Other names, such as aliases, take a formatter to check, which is slow. */
const USUAL_ZONES: ReadonlySet<string> = new Set(['UTC', ...Intl.supportedValuesOf('timeZone')])

function cronFault(expression: string): string | undefined {
  if (!FIVE_PLAIN_FIELDS.test(expression.trim().replace(NAMES, '1')))
    return 'write five cron fields, such as "0 9 * * 1-5": the API takes no seconds, years, L, W, #, ? or @daily'
  try {
    new CronPattern(expression.trim())
    return undefined
  } catch {
    return 'correct this cron: minutes are 0-59, hours 0-23, days 1-31, months 1-12, weekdays 0-7, and ranges run upward'
  }
}

function isTimezone(timeZone: string): boolean {
  if (USUAL_ZONES.has(timeZone)) return true
  try {
    // Intl also takes offsets such as +01:00, which are no IANA names.
    return /^[A-Z]/.test(timeZone) && Boolean(new Date(0).toLocaleDateString('en', { timeZone }))
  } catch {
    return false
  }
}

export const schedule = z.strictObject({
  type: z.literal('cron'),
  expression: z.string().superRefine((expression, context) => {
    const message = cronFault(expression)
    if (message) context.addIssue({ code: 'custom', message })
  }),
  timezone: z.string().refine(isTimezone, 'write an IANA timezone, such as Europe/Paris or UTC'),
})

const LONGEST_MONTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]

/** True of the 30th of February. A weekday would fire by itself, whatever the day of the month. */
export function neverFires(expression: string): boolean {
  const [, , days = '', , weekdays] = expression.trim().split(/\s+/)
  if (weekdays !== '*' || !/^3[01]/.test(days)) return false
  const { day, month } = new CronPattern(expression.trim())
  return !LONGEST_MONTHS.some((length, at) => month[at] && day.slice(0, length).some(Boolean))
}

export function sameCron(declared: unknown, live: unknown): boolean {
  const fields = (expression: unknown): string => String(expression).trim().replace(/\s+/g, ' ')
  return fields(declared) === fields(live)
}
