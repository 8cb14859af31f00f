import { millisecondsSince } from '../core/clock.ts'
import { MINUTE, roughly } from '../core/duration.ts'
import type { Cadence } from '../ledger/cadence.ts'
import { currentValue, type SecretRecord } from '../ledger/secret-record.ts'

// Keeping a short-lived value alive from one run to the next.

/** A value is left alone for this share of its life, so that the runs which its own rotation sets off make no loop. */
const YOUNG = 0.1

/** Whether the current value must be replaced by this run, since the next would come too late. */
export function wouldLapse(record: SecretRecord | undefined, cadence: Cadence, now: Date): boolean {
  const span = spanOf(record)
  if (!span) return false
  const age = millisecondsSince(span.createdAt, now)
  return age >= span.life * YOUNG && span.life - age <= leadOf(cadence)
}

/** Why values that last as long as the current one cannot be kept alive, if so. `pace` is the store's. */
export function whyTooShortLived(record: SecretRecord | undefined, cadence: Cadence, pace = 0): string | undefined {
  const { life } = spanOf(record) ?? {}
  if (life === undefined) return undefined
  const lasts = `Its values last ${roughly(life)}`
  if (cadence.usual > life * (1 - YOUNG)) {
    return `${lasts}, and scans come too seldom to replace each before it expires. Scan at least every ${roughly(life / 2)}, or have its issuer give them a longer life.`
  }
  const period = Math.max(1, Math.ceil((life - leadOf(cadence)) / cadence.usual)) * cadence.usual
  if (period >= pace * (1 - YOUNG)) return undefined
  return `${lasts}, and its store sustains one new version in ${roughly(pace)}, so rotation will fail once that quota is used up. Have its issuer give them a longer life, or keep it in another \`store:\`.`
}

/** The wait for the next run, with room for that to be late and to deliver. */
function leadOf({ usual }: Cadence): number {
  return usual * 1.1 + MINUTE
}

/** Only of a value that an issuer can replace with nobody there. */
function spanOf(record: SecretRecord | undefined): { createdAt: string; life: number } | undefined {
  const { state, origin, createdAt, expiresAt } = currentValue(record) ?? {}
  if (state !== 'active' || !origin || !('issuer' in origin) || !createdAt || !expiresAt) return undefined
  return { createdAt, life: millisecondsSince(createdAt, new Date(expiresAt)) }
}
