import { Hono } from 'hono'
import { actAs, type Env } from '../context.ts'
import { jsonBody, limitBody } from '../input.ts'
import { refusal } from '../problem.ts'
import { downloadReport } from '../report.ts'
import { authenticate } from '../tokens.ts'
import { ACTIONS } from './actions.ts'
import { INCIDENT_READS } from './incident-reads.ts'
import { openApiDocument } from './openapi.ts'
import { READS } from './reads.ts'

const OPERATIONS = [...READS, ...INCIDENT_READS, ...ACTIONS]

export function api(signInToken: string | undefined): Hono<Env> {
  const routes = new Hono<Env>()
  routes.use(async (c, next) => {
    const { role, actor } = await authenticate(c, signInToken)
    if (role !== 'write' && !['GET', 'HEAD'].includes(c.req.method))
      throw refusal(403, 'this token may only read: use one of the write role, such as `http.write_token`')
    actAs(c, actor)
    await next()
  }, limitBody())

  routes.get('/openapi.json', (c) => c.json(openApiDocument(OPERATIONS)))
  routes.get('/report', (c) => downloadReport(c, c.req.query()))
  for (const { method, name, status, run } of OPERATIONS) {
    routes.on(method, `/${name}`, async (c) => {
      // Left unread, `POST /resume?target=prod` would resume everything.
      if (method === 'post' && Object.keys(c.req.query()).length > 0)
        throw refusal(400, 'this route takes no query: send its input as a JSON body')
      const input = method === 'get' ? c.req.query() : jsonBody(await c.req.arrayBuffer())
      return c.json(await run(c.var.engine, input), status)
    })
    routes.all(`/${name}`, (c) => {
      c.header('allow', method.toUpperCase())
      throw refusal(405, `this route takes ${method.toUpperCase()} only`)
    })
  }
  return routes
}
