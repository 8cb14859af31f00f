import { type KeyObject, verify } from 'node:crypto'
import { Hono } from 'hono'
import { decode } from 'hono/jwt'
import * as z from 'zod'
import type { Clock } from '../server/clock.ts'
import { bearerToken } from '../server/incoming.ts'
import { parse, refuse } from '../server/refusal.ts'
import type { Env } from '../server/service.ts'
import type { Grants } from './grants.ts'

export interface GitHub {
  github: Grants
  /** Public keys by app id. */
  apps: Map<string, KeyObject>
  clock: Clock
}

const MAX_JWT_SECONDS = 600

const Claims = z.object({ iss: z.coerce.string(), iat: z.number(), exp: z.number() })
const Narrowing = z
  .object({
    repositories: z.array(z.string()),
    repository_ids: z.array(z.int()),
    permissions: z.record(z.string(), z.string()),
  })
  .partial()
  .default({})

function readClaims(jwt: string): z.output<typeof Claims> {
  try {
    return Claims.parse(decode(jwt).payload)
  } catch {
    return refuse(401, 'the JSON web token could not be decoded')
  }
}

function checkJwt({ apps, clock }: GitHub, jwt: string): void {
  const { iss, iat, exp } = readClaims(jwt)
  const key = apps.get(iss) ?? refuse(401, `no app has the id ${iss}`)
  const [header, payload, signature = ''] = jwt.split('.')
  if (!verify('RSA-SHA256', Buffer.from(`${header}.${payload}`), key, Buffer.from(signature, 'base64url'))) {
    refuse(401, "the JSON web token was not signed with the app's key")
  }
  // A signing library may read the wall clock while the sandbox's own has been moved.
  const times = [clock.now().getTime() / 1000, Date.now() / 1000]
  if (!times.some((now) => iat <= now && now < exp && exp <= now + MAX_JWT_SECONDS)) {
    refuse(401, 'the JSON web token must be current and expire within ten minutes')
  }
}

export const github = new Hono<Env<GitHub>>()
  .get('/app/installations/:id', ({ env, req }) => {
    checkJwt(env, bearerToken(env.request) ?? '')
    return Response.json({ id: Number(req.param('id')) })
  })
  .post('/app/installations/:id/access_tokens', ({ env }) => {
    checkJwt(env, bearerToken(env.request) ?? '')
    const { repositories, repository_ids, permissions = { contents: 'read' } } = parse(Narrowing, env.request.body)
    const { value: token, expiresAt: expires_at } = env.github.issue()
    const repository_selection = repositories || repository_ids ? 'selected' : 'all'
    return Response.json({ token, expires_at, permissions, repository_selection }, { status: 201 })
  })
  .delete('/installation/token', ({ env }) => {
    const token = env.request.headers.get('authorization')?.replace(/^(Bearer|token) /i, '') ?? ''
    if (!env.github.accepts(token)) refuse(401, 'Bad credentials')
    env.github.revoke(token)
    return new Response(null, { status: 204 })
  })
