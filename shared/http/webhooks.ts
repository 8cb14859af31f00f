import { Hono } from 'hono'
import { WebhookVerificationError } from 'standardwebhooks'
import * as z from 'zod'
import { UserError } from '../core/errors.ts'
import type { Secret } from '../core/secret.ts'
import { signerOf } from '../core/signing.ts'
import { queueHint, queueScan } from '../usecases/commands/webhook.ts'
import type { Env, RequestContext } from './context.ts'
import { jsonBody, limitBody, parseInput } from './input.ts'
import { configuredKey } from './keys.ts'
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
      const body = await verifiedBody(c, await configuredKey(engine, ({ http }) => http.webhookKey))
      await queueScan(engine, parseInput(scanBodySchema, body).target)
      return c.json({ queued: true, trace: engine.trace }, 202)
    })
    .post('/:platform/:target', async (c) => {
      const { engine } = c.var
      const { platform, target } = c.req.param()
      const key = await configuredKey(engine, ({ targets }) => {
        const named = targets.get(target)
        return named?.platform.name === platform && named.platform.hint ? named.webhookKey : undefined
      })
      const queued = await queueHint(engine, target, await verifiedBody(c, key))
      return c.json({ queued, trace: engine.trace }, 202)
    })
}

async function verifiedBody(c: RequestContext, key: Secret | undefined): Promise<unknown> {
  const { log, redactor, trace } = c.var.engine
  const body = await c.req.arrayBuffer()
  try {
    if (!key) throw new UserError('this route has no webhook_key with a value')
    signerOf(key).verify(Buffer.from(body), c.req.header(), { jsonParse: false })
  } catch (error) {
    if (!(error instanceof UserError || error instanceof WebhookVerificationError)) throw error
    log.warn({ trace, path: redactor.explain(c.req.path), error: redactor.explain(error) }, 'a webhook was refused')
    throw refusal(401, REFUSED)
  }
  return jsonBody(body)
}
