import type { Clock } from '../../core/clock.ts'
import { SECOND } from '../../core/duration.ts'
import { isThrottled } from './calls.ts'

/** Under 16 seconds in all, which is well within the lease that a call is made under. */
const WAITS = [0.5, 1, 2, 4, 8].map((seconds) => seconds * SECOND)

/**
 * Makes a call again for as long as it fails in a way that passes. Only for failures that are quick and had no effect:
 * more attempts in the SDK itself would also repeat each timeout.
 */
export async function patiently<T>(
  clock: Clock,
  passes: (error: unknown) => boolean,
  call: () => Promise<T>,
): Promise<T> {
  for (const wait of WAITS) {
    try {
      return await call()
    } catch (error) {
      if (!passes(error)) throw error
    }
    await clock.sleep(wait)
  }
  return call()
}

/** Middleware for a client. A quota is the whole account's, and the SDK's own three tries end before a burst does. */
export function rideOutThrottling(
  clock: Clock,
): <Input, Output>(next: (input: Input) => Promise<Output>) => (input: Input) => Promise<Output> {
  return (next) => (input) => patiently(clock, isThrottled, () => next(input))
}
