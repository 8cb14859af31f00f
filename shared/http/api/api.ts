import { Hono } from 'hono'
import { actAs, type Env, type RequestContext } from '../context.ts'
import { jsonBody, limitBody } from '../input.ts'
import { grantFor, type Role, readGrants } from '../keys.ts'
import { refusal } from '../problem.ts'
import { ACTIONS } from './actions.ts'
import { INCIDENT_READS } from './incident-reads.ts'
import { openApiDocument } from './openapi.ts'
import { READS } from './reads.ts'

const OPERATIONS = [...READS, ...INCIDENT_READS, ...ACTIONS]

export function api(signInToken: string | undefined): Hono<Env> {
  const routes = new Hono<Env>()
  routes.use(async (c, next) => {
    const role = await authenticate(c, signInToken)
    if (role !== 'write' && !['GET', 'HEAD'].includes(c.req.method))
      throw refusal(403, 'this token may only read: use the one that `http.write_token` names')
    actAs(c, `api:${role}`)
    await next()
  }, limitBody())

  routes.get('/openapi.json', (c) => c.json(openApiDocument(OPERATIONS)))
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

/** A dashboard session does not count here, so no page can make a browser call the API. */
async function authenticate(c: RequestContext, signInToken: string | undefined): Promise<Role> {
  const token = /^Bearer (.+)$/i.exec(c.req.header('authorization') ?? '')?.[1]
  const grant = token && grantFor(await readGrants(c.var.engine, signInToken), token)
  if (grant) return grant.role
  c.header('www-authenticate', 'Bearer')
  throw refusal(
    401,
    'send `Authorization: Bearer TOKEN`, with the value of `http.read_token` or `http.write_token` of driftwarden.yaml',
  )
}
