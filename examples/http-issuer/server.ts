// An endpoint for the `http` issuer. It keeps its tokens in memory, where yours would use a database.
//   ISSUER_KEY=whsec_… npx tsx examples/http-issuer/server.ts
import { randomBytes } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { Webhook } from 'standardwebhooks'
import * as z from 'zod'

const LIFE_MS = 24 * 60 * 60 * 1000

const callSchema = z.object({ action: z.enum(['issue', 'revoke']), id: z.string().min(1) })

interface Token {
  value: string
  expires_at: string
}

export interface ExampleIssuer {
  fetch(request: Request): Response | Promise<Response>
  /** The values that are neither revoked nor expired. */
  live(): string[]
}

export function createIssuer(key: string, now: () => Date = () => new Date()): ExampleIssuer {
  const signatures = key.startsWith('whsec_') ? new Webhook(key) : new Webhook(Buffer.from(key), { format: 'raw' })
  const tokens = new Map<string, Token | 'revoked'>()

  const live = (): string[] =>
    [...tokens.values()].flatMap((token) =>
      token !== 'revoked' && new Date(token.expires_at) > now() ? [token.value] : [],
    )

  const mint = (): Token => ({
    value: `example_${randomBytes(24).toString('hex')}`,
    expires_at: new Date(now().getTime() + LIFE_MS).toISOString(),
  })

  const app = new Hono()
    .post('*', bodyLimit({ maxSize: 64 * 1024 }), async (c) => {
      const body = await c.req.text()
      try {
        signatures.verify(body, c.req.header(), { jsonParse: false })
      } catch {
        return c.json({ error: 'the signature is wrong or stale' }, 401)
      }
      const call = callSchema.safeParse(await c.req.json().catch(() => undefined))
      if (!call.success) return c.json({ error: 'expected { action, id }' }, 400)
      const { action, id } = call.data

      if (action === 'revoke') {
        // Even for an id never seen: its issue call may still be on the way.
        tokens.set(id, 'revoked')
        return c.body(null, 204)
      }
      const token = tokens.get(id) ?? mint()
      if (token === 'revoked') return c.json({ error: 'this id was revoked' }, 410)
      tokens.set(id, token)
      return c.json(token)
    })
    // Stands for the service that the tokens are for, and suits a secret's `verify`.
    .get('/verify', (c) => {
      const accepted = live().some((value) => c.req.header('authorization') === `Bearer ${value}`)
      return c.body(null, accepted ? 204 : 401)
    })

  return { fetch: (request) => app.fetch(request), live }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { ISSUER_KEY, PORT = '8790' } = process.env
  if (!ISSUER_KEY) {
    console.error('Set ISSUER_KEY to the key that Driftwarden signs with.')
    process.exit(1)
  }
  serve({ fetch: createIssuer(ISSUER_KEY).fetch, hostname: '127.0.0.1', port: Number(PORT) }, ({ port }) =>
    console.log(`Issuing at http://127.0.0.1:${port}`),
  )
}
