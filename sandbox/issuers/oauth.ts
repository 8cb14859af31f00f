import { unescape as percentDecode } from 'node:querystring'
import { Hono } from 'hono'
import { KEYS } from '../keys.ts'
import type { Incoming } from '../server/incoming.ts'
import { refuse } from '../server/refusal.ts'
import type { Env } from '../server/service.ts'
import { type Grants, LIFE_SECONDS } from './grants.ts'

/** Returns the request's form, once its client has proved itself in the header or in the form. */
function authenticate({ headers, text }: Incoming): URLSearchParams {
  const form = new URLSearchParams(text)
  const basic = headers.get('authorization')?.match(/^Basic (.+)$/i)?.[1]
  if (basic && form.has('client_secret')) refuse(400, 'use one way to authenticate', { code: 'invalid_request' })
  const [id, secret] = basic
    ? Buffer.from(basic, 'base64')
        .toString()
        .split(':')
        .map((part) => percentDecode(part))
    : [form.get('client_id'), form.get('client_secret')]
  if (id === KEYS.oauthClientId && secret === KEYS.oauthClientSecret) return form
  const challenge = basic ? { 'www-authenticate': 'Basic realm="sandbox"' } : undefined
  return refuse(401, 'unknown client or wrong secret', { code: 'invalid_client', headers: challenge })
}

export const oauth = new Hono<Env<{ oauth: Grants }>>()
  .post('/token', ({ env }) => {
    const form = authenticate(env.request)
    if (form.get('grant_type') !== 'client_credentials') {
      refuse(400, 'only client_credentials is supported', { code: 'unsupported_grant_type' })
    }
    const scope = form.get('scope') ?? undefined
    return Response.json(
      { access_token: env.oauth.issue().value, token_type: 'Bearer', expires_in: LIFE_SECONDS, scope },
      { headers: { 'cache-control': 'no-store' } },
    )
  })
  .post('/revoke', ({ env }) => {
    const token = authenticate(env.request).get('token')
    env.oauth.revoke(token ?? refuse(400, 'token is required', { code: 'invalid_request' }))
    return new Response(null)
  })
