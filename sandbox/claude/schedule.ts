import { Cron } from 'croner'
import type { Clock } from '../server/clock.ts'
import { refuse } from '../server/refusal.ts'

const NAMES = /jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat/gi
const FIVE_POSIX_FIELDS = /^[\d*,/-]+(\s+[\d*,/-]+){4}$/

/** Works out upcoming runs, which is slow, once for each schedule until the first of them has passed. */
export class Timetable {
  readonly #known = new Map<string, string[]>()

  constructor(private readonly clock: Clock) {}

  /** Refuses a schedule that the platform would. */
  upcoming({ expression, timezone }: { expression: string; timezone: string }): string[] {
    const key = `${timezone} ${expression}`
    const known = this.#known.get(key)
    if (known?.[0] && !this.clock.hasPassed(known[0])) return known
    const runs = nextRuns(expression, timezone, this.clock.now()).map((run) => run.toISOString())
    this.#known.set(key, runs)
    return runs
  }
}

function nextRuns(expression: string, timezone: string, from: Date): Date[] {
  if (!FIVE_POSIX_FIELDS.test(expression.trim().replace(NAMES, '1'))) {
    refuse(400, 'schedule.expression: expected five POSIX cron fields')
  }
  try {
    return new Cron(expression, timezone === 'UTC' ? { utcOffset: 0 } : { timezone }).nextRuns(5, from)
  } catch {
    return refuse(400, `schedule: "${expression}" in "${timezone}" is not a valid cron expression and IANA timezone`)
  }
}
