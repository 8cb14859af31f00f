import { refuse } from '../server/refusal.ts'
import { rootApp } from '../server/service.ts'
import { grantsOf, type Role, type Scope, type Status, showReleases } from './status.ts'
import type { Token, Tokens } from './tokens.ts'

export interface Caller {
  principal: string
  role: Role
  scope: Scope
  by: 'session' | 'fixed-token' | 'minted-token'
}

const MAX_BODY_BYTES = 4096

function requireAdmin(caller: Caller): void {
  if (caller.role !== 'admin') refuse(403, 'the admin role is required')
}

function isScoped({ scope }: Caller): boolean {
  return Object.keys(scope).length > 0
}

function canSee(caller: Caller, token: Token): boolean {
  return (['rings', 'units'] as const).every((axis) => {
    const allowed = caller.scope[axis]
    return !allowed || token.scope[axis]?.every((name) => allowed.includes(name))
  })
}

/** Go encodes an empty list as null. */
function asGo(value: unknown): Response {
  const text = JSON.stringify(value, (_, item) => (Array.isArray(item) && item.length === 0 ? null : item))
  return new Response(text, { headers: { 'content-type': 'application/json' } })
}

export const api = rootApp<{ caller: Caller; tokens: Tokens; status: Status }>()
  .get('/api/v1/service-tokens', ({ env: { caller, tokens } }) => {
    requireAdmin(caller)
    const visible = tokens.all().filter((token) => canSee(caller, token))
    return asGo({ tokens: visible.sort((a, b) => Date.parse(a.expiresAt) - Date.parse(b.expiresAt)) })
  })
  .post('/api/v1/service-tokens', ({ env: { caller, tokens, status, request } }) => {
    if (caller.by !== 'session') refuse(403, 'a service token cannot create service tokens; sign in as an admin')
    if (Buffer.byteLength(request.text) > MAX_BODY_BYTES) refuse(400, `the body is over ${MAX_BODY_BYTES} bytes`)
    const rings = status.fleet.rings.map(({ ring }) => ring)
    return Response.json(tokens.mint(request.body, caller.principal, rings), { status: 201 })
  })
  .post('/api/v1/service-tokens/:id/revoke', ({ env: { caller, tokens, request }, req }) => {
    requireAdmin(caller)
    const token = tokens.get(req.param('id'))
    if (isScoped(caller) && !(token && canSee(caller, token))) refuse(403, 'that token is outside your scope')
    return asGo(tokens.revoke(token ?? refuse(404, 'no such service token'), request.body, caller.principal))
  })
  .get('/api/v1/me', ({ env: { caller, status } }) => {
    if (caller.by !== 'minted-token') return asGo(status.me)
    const { principal: id, role, scope } = caller
    const admin = role === 'admin' && !isScoped(caller)
    return asGo({ id, kind: 'service-account', admin, groups: [], ring: '', ...grantsOf(role, scope, 'service-token') })
  })
  .get('/api/v1/capabilities', ({ env: { caller, status } }) =>
    asGo({
      ...status.capabilities,
      ...(caller.by === 'minted-token' && grantsOf(caller.role, caller.scope, 'service-token')),
    }),
  )
  .get('/api/v1/releases', ({ env }) => asGo(showReleases(env.status.releases)))

for (const route of ['experiments', 'rollouts', 'killswitch', 'fleet'] as const) {
  api.get(`/api/v1/${route}`, ({ env }) => asGo(env.status[route]))
}
