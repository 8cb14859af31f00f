import { createHmac } from 'node:crypto'
import { UserError } from './errors.ts'
import type { Secret } from './secret.ts'

const PREFIX = 'whsec_'

/** The bytes of a Standard Webhooks key: what follows `whsec_` is base64, and any other text is used as it is. */
export function signingKey(key: Secret): Buffer {
  const text = key.reveal().trim()
  if (!text) throw new UserError('the signing key is empty: store one with `driftwarden secret set`')
  if (!text.startsWith(PREFIX)) return Buffer.from(text)
  const encoded = text.slice(PREFIX.length)
  if (!/^[\w+/-]{2,}={0,2}$/.test(encoded)) {
    throw new UserError(`the signing key starts with ${PREFIX}, but the rest is not base64: copy it again`)
  }
  return Buffer.from(encoded, 'base64')
}

/** Standard Webhooks headers for one attempt. The time is the wall clock's, which is what a receiver holds it against. */
export function signatureHeaders(key: Buffer, id: string, body: string): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000))
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` }
}
