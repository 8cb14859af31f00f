import { Webhook } from 'standardwebhooks'
import { UserError } from './errors.ts'
import type { Secret } from './secret.ts'

const PREFIX = 'whsec_'

/**
 * Signs and verifies by Standard Webhooks. What follows `whsec_` in a key is base64, and any other text is used as it is.
 * Throws a `UserError` for a key that would come to no bytes, since anyone could sign with that.
 */
export function signerOf(key: Secret): Webhook {
  const text = key.reveal().trim()
  if (!text) throw new UserError('the signing key is empty: store one with `driftwarden secret set`')
  if (!text.startsWith(PREFIX)) return new Webhook(Buffer.from(text), { format: 'raw' })
  const encoded = text.slice(PREFIX.length)
  if (!/^[\w+/-]{2,}={0,2}$/.test(encoded)) {
    throw new UserError(`the signing key starts with ${PREFIX}, but the rest is not base64: copy it again`)
  }
  // The library's own decoder refuses base64 that is URL-safe or has no padding.
  return new Webhook(Buffer.from(encoded, 'base64'), { format: 'raw' })
}

/** Standard Webhooks headers for one attempt. The time is the wall clock's, which is what a receiver holds it against. */
export function signatureHeaders(signer: Webhook, id: string, body: string): Record<string, string> {
  const now = new Date()
  const timestamp = String(Math.floor(now.getTime() / 1000))
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signer.sign(id, now, body) }
}
