import * as z from 'zod'
import { defineDestination } from '../core/destination.ts'
import { endpoint } from '../core/http.ts'
import { credentialRef } from '../core/placeholder.ts'
import { signatureHeaders, signerOf } from '../core/signing.ts'
import { eventJson } from './event-json.ts'
import { createPoster } from './poster.ts'

const CONTENT_TYPE = 'application/cloudevents+json; charset=utf-8'

export const webhook = defineDestination({
  name: 'webhook',
  summary: 'Each event as a signed CloudEvent, to your own endpoint.',
  settings: z.strictObject({ url: endpoint({ query: true }), key: credentialRef.describe('Signs each request.') }),
  async open({ url, key }, context) {
    const signer = signerOf(await context.credential(key))
    const post = createPoster({ name: new URL(url).origin, url }, context)
    return {
      batches: (events) => events.map((event) => [event]),
      async send(batch) {
        for (const event of batch) {
          const body = eventJson(event)
          await post(body, { 'content-type': CONTENT_TYPE, ...signatureHeaders(signer, event.id, body) })
        }
      },
    }
  },
})
