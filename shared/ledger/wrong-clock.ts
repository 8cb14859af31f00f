import * as z from 'zod'
import { millisecondsSince, timestampAfter } from '../core/clock.ts'
import { DAY, MINUTE } from '../core/duration.ts'
import type { FindingDraft } from '../core/finding.ts'
import type { Page, PageName } from './page.ts'
import { keyOfPage, subjectOf } from './page-keys.ts'
import { mapTimes, type RecordedTime } from './page-times.ts'

// A time in the future means that the clock which recorded it was fast, or that this one is slow, and one run cannot
// tell which. So it corrects the page, and leaves a note by which a later run can take the correction back.

/** Two sound clocks may differ by this much. */
const TOLERANCE = 5 * MINUTE
/** No search for a stray token is longer. */
const LONGEST_SEARCH = 15 * MINUTE
/** A clock that has disagreed with the old times for this long is taken to be the right one. */
const TRIAL = DAY

const correctionSchema = z.object({
  at: z.string(),
  /** The latest time that was not believed. */
  latest: z.string(),
  /** The earliest, until the clock has reached it. */
  earliest: z.string().optional(),
  /** During the trial, by place and field: what each time became, and what it was. */
  originals: z.record(z.string(), z.tuple([z.string(), z.string()])).optional(),
})
export type Correction = z.infer<typeof correctionSchema>

/** Stored beside a page's sections. Only `Ledger` reads and writes them. */
export const clockKeys = {
  /** By the writer's clock. It shows up a slow clock even on a page that has no other time. */
  savedAt: z.string().optional(),
  correction: correctionSchema.optional(),
}

export interface TimedPage {
  page: Page
  savedAt?: string
  correction?: Correction
}

export interface Believed extends TimedPage {
  /** For the history, where it is news. */
  news?: string
}

/** The latest moment at which, by its times, the page must have been written. Empty for a page with none. */
export function latestTime({ page, savedAt = '' }: TimedPage): string {
  let latest = savedAt
  mapTimes(page, (recorded) => {
    const time = writtenAt(recorded)
    if (time > latest && !Number.isNaN(Date.parse(time))) latest = time
    return recorded.time
  })
  return latest
}

/** The page as a run at `now` is to take it: the very same object, unless a clock is or was wrong. */
export function believed(stored: TimedPage, latest: string, now: Date): Believed {
  const { correction } = stored
  if (isAhead(latest, now)) return corrected(stored.page, latest, now)
  if (!correction) return stored
  if (!isAhead(correction.latest, now)) return takenBack(stored.page, correction)
  if (correction.earliest && !isAhead(correction.earliest, now))
    return partlyTakenBack(stored.page, correction, correction.earliest)
  const isTrialOver = correction.originals && millisecondsSince(correction.at, now) > TRIAL
  return isTrialOver ? { ...stored, correction: { ...correction, originals: undefined } } : stored
}

/** Open during the trial. It is no drift, since nothing is left to put right in the ledger. */
export function clockFinding(name: PageName, { latest, originals }: Correction): FindingDraft[] {
  if (!originals) return []
  const { address, bundle } = subjectOf(name)
  const message = `${keyOfPage(name)} had times in the future, up to ${latest}, which are not believed. Check the clock of each machine that runs Driftwarden.`
  return [{ address, bundle, type: 'unhealthy', severity: 'info', message, changes: [] }]
}

function corrected(page: Page, latest: string, now: Date): Believed {
  const lastSound = lastSoundTime(page, now)
  const originals: NonNullable<Correction['originals']> = {}
  let earliest = latest
  const result = mapTimes(page, (recorded) => {
    const { time, role, from = time } = recorded
    // An end that lies before its start was not counted from it.
    if (role === 'end' ? !isAhead(from, now) || time <= from : !isAhead(writtenAt(recorded), now)) return time
    if (role !== 'end' && time < earliest) earliest = time
    const kept = safeTime(recorded, lastSound, now)
    // An event that got its old time back would be sent after those that followed it.
    if (kept && role !== 'event') originals[nameOf(recorded)] = [kept, time]
    return kept
  })
  const news = `Times up to ${latest} were in the future, so they were corrected. A clock is or was wrong.`
  return { page: result, correction: { at: now.toISOString(), latest, earliest, originals }, news }
}

function safeTime({ time, role, from = time }: RecordedTime, lastSound: string, now: Date): string | undefined {
  switch (role) {
    case 'wait':
      return undefined
    case 'age': {
      // It happened between the last sound time and now. The earliest never understates an age, but a clock that was
      // an hour fast must not make a new value a month old.
      const bound = timestampAfter(now, millisecondsSince(time, now))
      return lastSound > bound ? lastSound : bound
    }
    case 'change':
      return timestampAfter(now, -TOLERANCE)
    case 'search':
      return timestampAfter(now, LONGEST_SEARCH)
    case 'end':
      return timestampAfter(time, millisecondsSince(from, now))
    default:
      return now.toISOString()
  }
}

/** The clock has reached the times that were not believed, so the one that corrected them may have been the wrong one. */
function takenBack(page: Page, { at, latest, originals }: Correction): Believed {
  const result = mapTimes(page, (recorded) => {
    const { time, role } = recorded
    // A wait that a slow clock began would look long over.
    if (role === 'wait') return time < latest ? undefined : time
    const [kept, original] = originals?.[nameOf(recorded)] ?? []
    return kept === time ? original : time
  })
  return {
    page: result,
    news: originals && `The clock has reached ${latest}, so the correction of ${at} was taken back.`,
  }
}

/** A slow clock may have made the correction, on a page that a fast one had written too. Its waits would look long over. */
function partlyTakenBack(page: Page, correction: Correction, earliest: string): Believed {
  return {
    page: mapTimes(page, ({ time, role }) => (role === 'wait' && time < earliest ? undefined : time)),
    correction: { ...correction, earliest: undefined },
  }
}

function lastSoundTime(page: Page, now: Date): string {
  const limit = now.toISOString()
  let last: string | undefined
  mapTimes(page, (recorded) => {
    const time = writtenAt(recorded)
    if (time <= limit && time > (last ?? '')) last = time
    return recorded.time
  })
  return last ?? limit
}

/** Empty for a time that says nothing of when it was recorded. */
function writtenAt({ time, role }: RecordedTime): string {
  if (role !== 'search') return role === 'end' ? '' : time
  return Number.isNaN(Date.parse(time)) ? '' : timestampAfter(time, -LONGEST_SEARCH)
}

export function isAhead(time: string, now: Date): boolean {
  return millisecondsSince(time, now) < -TOLERANCE
}

function nameOf({ place, field }: RecordedTime): string {
  return `${place} ${field}`
}
