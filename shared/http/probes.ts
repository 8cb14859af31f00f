import { Hono } from 'hono'
import { SECOND } from '../core/duration.ts'
import type { Engine } from '../engine/engine.ts'
import { assertReady } from '../usecases/queries/readiness.ts'
import type { Env } from './context.ts'
import { refusal } from './problem.ts'

/** Anyone may ask, so one answer serves for this long, and callers cannot run up a bill. */
const ANSWER_KEPT = 5 * SECOND

/** `/readyz`, which tells a load balancer whether to send requests here. `/healthz` says only that the process runs. */
export function probes(): Hono<Env> {
  let last: { until: number; ready: Promise<boolean> } | undefined

  async function check(engine: Engine): Promise<boolean> {
    try {
      await assertReady(engine)
      return true
    } catch (error) {
      // The caller is not known, so only the log names the bucket.
      engine.log.warn({ error: engine.redactor.explain(error) }, 'the service is not ready')
      return false
    }
  }

  return new Hono<Env>()
    .get('/readyz', async (c) => {
      const { engine } = c.var
      if (engine.shouldStop()) return c.json({ status: 'stopping' }, 503)
      const now = engine.clock.now().getTime()
      if (!last || now >= last.until) last = { until: now + ANSWER_KEPT, ready: check(engine) }
      return (await last.ready) ? c.json({ status: 'ready' }) : c.json({ status: 'unavailable' }, 503)
    })
    .use('/webhooks/*', (c, next) => {
      // A webhook is only queued, and the queue ends with the process. Its sender tries again, and finds another replica.
      if (c.var.engine.shouldStop()) throw refusal(503, 'the service is stopping: try again')
      return next()
    })
}
