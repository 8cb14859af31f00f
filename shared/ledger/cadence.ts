import { millisecondsSince } from '../core/clock.ts'
import type { DesiredState } from '../core/desired-state.ts'
import { MINUTE } from '../core/duration.ts'
import type { Run } from '../core/run.ts'
import { readScanStatus } from './scan-status.ts'

/** That of a stack and of `serve`, unless they are told otherwise. */
const DEFAULT_INTERVAL = 5 * MINUTE

/** How often runs come round, in milliseconds. It is measured, since a schedule in cron or CI is declared nowhere. */
export interface Cadence {
  /** The second longest of the latest gaps between scans, so that neither an outage nor a few extra scans move it. */
  usual: number
  /** The longest of them, and infinite while there has been none. */
  longest: number
}

export function cadenceOf(gaps: readonly number[]): Cadence {
  const [longest = Number.POSITIVE_INFINITY, usual = DEFAULT_INTERVAL] = gaps.toSorted((a, b) => b - a)
  return { usual: Math.max(usual, MINUTE), longest }
}

/** Goes by the target that was scanned last. It reads nothing where no secret has an issuer. */
export async function readCadence({ bucket, clock }: Run, { config, secrets }: DesiredState): Promise<Cadence> {
  const targets = [...secrets.values()].some(({ origin }) => origin) ? [...config.targets.keys()] : []
  const statuses = await Promise.all(targets.map((target) => readScanStatus(bucket, target)))
  const [latest] = statuses.flatMap((status) => status ?? []).sort((a, b) => b.startedAt.localeCompare(a.startedAt))
  const { usual, longest } = cadenceOf(latest?.gaps ?? [])
  // The scan of this same round may not have been saved yet.
  return { usual, longest: Math.max(longest, latest ? millisecondsSince(latest.startedAt, clock.now()) : 0) }
}
