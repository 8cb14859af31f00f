import { InvalidFiles } from '../../core/errors.ts'
import type { Bucket, Job } from '../../core/runtime.ts'
import { KEYS } from '../../declared/stored/format.ts'
import { SecretNotSet } from '../../engine/credentials.ts'

/**
 * Whether a job failed only because the stack is still being set up. The schedule runs from the moment of the deploy, so
 * that is no failure, and a later tick does the work.
 */
export async function awaitsSetup(bucket: Bucket, { type }: Job, error: unknown): Promise<boolean> {
  if (error instanceof SecretNotSet) return type === 'notify'
  if (!(error instanceof InvalidFiles)) return false
  return !(await bucket.get(KEYS.config)) && !(await bucket.get(KEYS.acceptedConfig))
}
