import { secretArgument } from '../core/address.ts'
import { SECOND } from '../core/duration.ts'
import { RemoteError } from '../core/errors.ts'
import type { Verify } from '../core/rotation-settings.ts'
import type { Secret } from '../core/secret.ts'
import { pickKey } from '../core/secret-json.ts'
import type { LockedSecret } from './locked-secret.ts'

/** A new credential can take a moment to reach the service that checks it. */
const TRIES = 3

/** Throws a `RemoteError` unless the value is accepted. */
export async function verify({ run, address, lease }: LockedSecret, settings: Verify, value: Secret): Promise<void> {
  const { url, method = 'GET', header = 'Authorization', key } = settings
  const { prefix = header.toLowerCase() === 'authorization' ? 'Bearer ' : '' } = settings
  const headers = { [header]: prefix + pickKey(value, { secret: secretArgument(address), key }).reveal() }
  for (let tries = 1; ; tries++) {
    await lease.keep()
    const { ok, status } = await run.fetch(url, { method, headers })
    if (ok) return
    if (tries === TRIES)
      throw new RemoteError(`the new value failed verification: ${new URL(url).origin} answered ${status}`, status)
    await run.clock.sleep(SECOND)
  }
}
