import * as z from 'zod'
import { secretArgument } from '../core/address.ts'
import type { DeclaredSecret } from '../core/desired-state.ts'
import { SECOND } from '../core/duration.ts'
import { RemoteError, UserError } from '../core/errors.ts'
import { parseReply } from '../core/http.ts'
import { valueAt } from '../core/json-pointer.ts'
import type { Verify } from '../core/rotation-settings.ts'
import type { Secret } from '../core/secret.ts'
import { pickKey } from '../core/secret-json.ts'
import type { Lease } from '../ledger/lease.ts'
import type { RotationRun } from './locked-secret.ts'

/** A new credential can take a moment to reach the service that checks it. */
const TRIES = 3
const FAILED = 'the new value failed verification'

/**
 * Throws unless the value passes the secret's `verify`, where it has one. A `UserError` or a refused `RemoteError`
 * means that the value is wrong. After any other error, that is not known.
 */
export async function verify(run: RotationRun, secret: DeclaredSecret, value: Secret, lease?: Lease): Promise<void> {
  if (!secret.verify) return
  const { url, method = 'GET', header = 'Authorization', key } = secret.verify
  const { headers: others = {}, tries: mostTries = TRIES } = secret.verify
  const { prefix = header.toLowerCase() === 'authorization' ? 'Bearer ' : '' } = secret.verify
  const sent = prefix + pickKey(value, { secret: secretArgument(secret.address), key }).reveal()
  if (/[^\t -~]/.test(sent.trim()))
    throw new UserError(`${FAILED}: it has a line break or a character that is not ASCII`)
  const headers = { [header]: sent }
  for (const [name, other] of Object.entries(others))
    headers[name] = (await run.secretBeside(secret.address, other)).reveal()
  for (let tries = 1; ; tries++) {
    await lease?.keep()
    const failure = await failureIn(await run.fetch(url, { method, headers }), secret.verify)
    if (!failure) return
    if (tries === mostTries) throw failure
    await run.clock.sleep(SECOND)
  }
}

async function failureIn(response: Response, { url, expect = {} }: Verify): Promise<Error | undefined> {
  const { origin } = new URL(url)
  const answered = `${FAILED}: ${origin} answered ${response.status}`
  if (!response.ok) return new RemoteError(answered, response.status)
  const expected = Object.entries(expect)
  if (expected.length === 0) return undefined
  const reply = await parseReply(response, z.json(), origin)
  const [pointer, wanted] = expected.find(([pointer, wanted]) => valueAt(reply, pointer) !== wanted) ?? []
  if (pointer === undefined) return undefined
  const found = describe(valueAt(reply, pointer))
  return new UserError(`${answered}, but with ${found} at ${pointer}, where ${JSON.stringify(wanted)} is expected`)
}

/** Text is never quoted, since the reply may hold credentials of its own. */
function describe(found: unknown): string {
  if (found === undefined) return 'nothing'
  if (found === null || typeof found === 'boolean') return String(found)
  return typeof found === 'object' ? 'a list or an object' : `another ${typeof found}`
}
