import { digest } from '../core/data.ts'
import { inParallel } from '../core/parallel.ts'
import { sentence } from '../core/text.ts'
import { isBackingOff, isSameFailure } from '../ledger/retry.ts'
import type { RotationRun } from './locked-secret.ts'
import type { StoreChange } from './notice.ts'
import { verify } from './verify.ts'

/**
 * Holds each value that someone put straight into the store to its secret's `verify`. One that does not pass, for
 * whatever reason, is marked so that it is not made current, and is tried again after a backoff.
 */
export function verifySupplied(run: RotationRun, changes: readonly StoreChange[]): Promise<StoreChange[]> {
  return inParallel(changes, async (change) => {
    const { secret, supplied } = change
    if (!secret.verify || !supplied || supplied.barred) return change
    const [version, settings] = [supplied.version.id, digest(secret.verify).slice(0, 12)]
    const last = supplied.unverified?.settings === settings ? supplied.unverified : undefined
    if (isBackingOff(last, run.clock.now())) return change
    try {
      const value = await run.secrets.read(secret.location, version)
      // A read may lag. The next run finds it again.
      if (!value) return { ...change, supplied: undefined }
      await verify(run, secret, value)
      return { ...change, supplied: { ...supplied, unverified: undefined } }
    } catch (error) {
      const cause = sentence(run.redactor.explain(error))
      const message = last && isSameFailure(last.message, cause) ? last.message : cause
      const unverified = {
        version,
        settings,
        message,
        count: (last?.count ?? 0) + 1,
        at: run.clock.now().toISOString(),
      }
      return { ...change, supplied: { ...supplied, unverified } }
    }
  })
}
