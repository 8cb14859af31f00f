import { Hono } from 'hono'
import { WebhookVerificationError } from 'standardwebhooks'
import * as z from 'zod'
import type { Config } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import type { CredentialRef } from '../core/placeholder.ts'
import type { Secret } from '../core/secret.ts'
import { signerOf } from '../core/signing.ts'
import { queueHint, queueScan } from '../usecases/commands/webhook.ts'
import type { Env, RequestContext } from './context.ts'
import { jsonBody, limitBody, parseInput } from './input.ts'
import { refusal } from './problem.ts'

export const scanBodySchema = z.strictObject({ target: z.string().optional().describe('Left out: every target.') })
export const queuedSchema = z.object({ queued: z.boolean(), trace: z.string() })

/** The same for every cause, so that a stranger learns no target's name. The log has the cause. */
const REFUSED =
  'the signature was not accepted: sign the exact body with the `webhook_key` that driftwarden.yaml gives this route, with a timestamp within 5 minutes of now'

export function webhooks(): Hono<Env> {
  return new Hono<Env>()
    .use(limitBody())
    .post('/scan', async (c) => {
      const { engine } = c.var
      const body = await verifiedBody(c, ({ http }) => http.webhookKey)
      await queueScan(engine, parseInput(scanBodySchema, body).target)
      return c.json({ queued: true, trace: engine.trace }, 202)
    })
    .post('/:platform/:target', async (c) => {
      const { engine } = c.var
      const { platform, target } = c.req.param()
      const body = await verifiedBody(c, ({ targets }) => {
        const named = targets.get(target)
        return named?.platform.name === platform && named.platform.hint ? named.webhookKey : undefined
      })
      const queued = await queueHint(engine, target, body)
      return c.json({ queued, trace: engine.trace }, 202)
    })
}

async function verifiedBody(
  c: RequestContext,
  choose: (config: Config) => CredentialRef | undefined,
): Promise<unknown> {
  const { engine, keyring } = c.var
  const { log, redactor, trace } = engine
  const body = await c.req.arrayBuffer()
  let cause: unknown = 'this route has no webhook_key with a value'
  const signed = (key: Secret): boolean => {
    try {
      signerOf(key).verify(Buffer.from(body), c.req.header(), { jsonParse: false })
      return true
    } catch (error) {
      if (!(error instanceof UserError || error instanceof WebhookVerificationError)) throw error
      cause = error
      return false
    }
  }
  if (await keyring.find(engine, (config) => [{ reference: choose(config) }], signed)) return jsonBody(body)
  log.warn({ trace, path: redactor.explain(c.req.path), error: redactor.explain(cause) }, 'a webhook was refused')
  throw refusal(401, REFUSED)
}
