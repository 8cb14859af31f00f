import { type Command, InvalidArgumentError, Option } from 'commander'
import * as z from 'zod'
import { duration, toMilliseconds } from '../shared/core/duration.ts'
import { UserError } from '../shared/core/errors.ts'

export const fullOption = (): Option => new Option('--full', 'leave nothing out of a long result')
/** What `plan` and `apply` both take. */
export type PlanOptions = { prune?: boolean; recreate?: boolean; full?: boolean }

export function addPlanOptions(command: Command): Command {
  return command
    .option('--prune', 'archive or revoke what is no longer declared')
    .option('--recreate', 'make anew what was archived or revoked, or differs in a field that cannot change')
    .addOption(fullOption())
}

export function portOption(fallback: number): Option {
  return new Option('--port <number>', 'the port to listen on; 0 takes a free one')
    .argParser(wholeNumber(0, 65_535))
    .default(fallback)
}

export function explainPort(port: number): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (error.syscall !== 'listen') throw error
    const cause = error.code === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${error.code})`
    throw new UserError(`port ${port} ${cause}: choose another with --port`)
  }
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`)
  }
}

export function milliseconds(text: string): number {
  if (duration.safeParse(text).success) return toMilliseconds(text)
  throw new InvalidArgumentError('Give a duration with its unit, such as 45s, 1h30m or 7d.')
}

/** A time of day needs its zone: a laptop and a pipeline would read it differently. */
export const timestamp = z.union([
  z.iso.date(),
  z.iso.datetime({ offset: true }),
  z.iso.datetime({ offset: true, precision: -1 }),
])

/** A duration is counted back from `now`. */
export function pastTime(now: Date): (text: string) => Date {
  return (text) => {
    if (duration.safeParse(text).success) return new Date(Math.max(0, now.getTime() - toMilliseconds(text)))
    if (timestamp.safeParse(text).success) return new Date(text)
    throw new InvalidArgumentError('Give a duration such as 7d, a date, or a timestamp such as 2027-01-31T09:00Z.')
  }
}

/** A duration is counted on from `now`. */
export function futureTime(now: Date): (text: string) => Date {
  return (text) => {
    if (duration.safeParse(text).success) return new Date(now.getTime() + toMilliseconds(text))
    if (timestamp.safeParse(text).success) return new Date(text)
    throw new InvalidArgumentError('Give a duration such as 4h, a date, or a timestamp such as 2030-01-31T09:00Z.')
  }
}

export function someText(text: string): string {
  if (text.trim()) return text.trim()
  throw new InvalidArgumentError('It cannot be empty.')
}

/** As a shell completes it, or a person copies it: `prod/` is `prod`. */
export function address(text: string): string {
  return someText(someText(text).replace(/\/+$/, '')).normalize()
}
