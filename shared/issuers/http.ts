import { type ParsedNode, parseDocument } from 'yaml'
import * as z from 'zod'
import { type Fields, isFields } from '../core/data.ts'
import { endpoint } from '../core/http.ts'
import { defineIssuer } from '../core/issuer.ts'
import { secretRef } from '../core/placeholder.ts'
import { Secret } from '../core/secret.ts'
import { signatureHeaders, signerOf } from '../core/signing.ts'
import { confirmRevoked, readIssued } from './reply.ts'

const schema = z.strictObject({
  type: z.literal('http'),
  url: endpoint({ query: true }),
  key: secretRef.describe('Signs each call.'),
  parameters: z.record(z.string(), z.unknown()).optional().describe('Passed on in each call. Not for secrets.'),
})

const issueReply = z.object({
  value: z.union([z.string().min(1), z.custom<Fields>((value) => isFields(value) && Object.keys(value).length > 0)]),
  expires_at: z.iso.datetime({ offset: true }).nullish(),
})

export const http = defineIssuer({
  name: 'http',
  summary: 'Whatever your own endpoint issues, on a signed call.',
  schema,
  needs: (settings) => [settings.key],
  reach: ({ url }) => ({ urls: [url] }),
  open({ url, key, parameters = {} }, { fetch, address, secret }) {
    const service = `the issuer at ${new URL(url).origin}`

    async function call(action: 'issue' | 'revoke', id: string, headers: Record<string, string>): Promise<Response> {
      const body = JSON.stringify({ action, id, address, parameters })
      const signature = signatureHeaders(signerOf(await secret(key)), `${action}_${id}`, body)
      return fetch(url, {
        method: 'POST',
        headers: { ...headers, ...signature, 'content-type': 'application/json' },
        body,
      })
    }

    return {
      repeatable: true,
      async issue({ id }) {
        const response = await call('issue', id, { 'idempotency-key': id })
        const { value, expires_at } = await readIssued(response.clone(), issueReply, service)
        const text = typeof value === 'string' ? value : valueAsWritten(await response.text())
        return { value: new Secret(text, expires_at ? new Date(expires_at) : undefined), handle: id }
      },
      // No Idempotency-Key here: middleware that knows it would answer with the issue's reply, and revoke nothing.
      revoke: async ({ id, handle = id }) => confirmRevoked(await call('revoke', handle, {}), service),
    }
  },
})

/** The reply's `value` as compact JSON, cut from its text, since parsing would round a long number. */
function valueAsWritten(reply: string): string {
  const compact = reply.replace(/("(?:[^"\\]|\\.)*")|\s+/g, '$1')
  const { range } = parseDocument(compact, { uniqueKeys: false }).get('value', true) as ParsedNode
  return compact.slice(range[0], range[1])
}
