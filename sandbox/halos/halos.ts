import { parse as parseCookies } from 'hono/utils/cookie'
import { KEYS } from '../keys.ts'
import type { Clock } from '../server/clock.ts'
import { bearerToken, type Incoming } from '../server/incoming.ts'
import { refuse } from '../server/refusal.ts'
import { type Call, caller, dispatch, type Service } from '../server/service.ts'
import { Journal } from '../server/table.ts'
import { api, type Caller } from './api.ts'
import { ADMIN, healthyStatus, type Status } from './status.ts'
import { type Token, Tokens } from './tokens.ts'

export interface Halos {
  /** Acts as the signed-in admin. */
  call: Call
  /** Every minted token, oldest first. `KEYS.halosToken` is not one: it is never listed and never expires. */
  tokens(): Token[]
  /** Edits a token as only someone with the server's database could. */
  alterToken(id: string, changes: Partial<Token>): void
  accepts(value: string): boolean
  status: Status
}

const BAD_TOKENS_PER_MINUTE = 20

export function createHalos(clock: Clock): { service: Service; controls: Halos } {
  const journal = new Journal()
  const tokens = new Tokens(clock, journal)
  let failures: number[] = []

  function refuseBadToken(): never {
    const now = clock.now().getTime()
    failures = failures.filter((at) => at > now - 60_000)
    if (failures.length >= BAD_TOKENS_PER_MINUTE) {
      refuse(429, 'too many failed attempts', { headers: { 'retry-after': '60' } })
    }
    failures.push(now)
    return refuse(401, 'invalid, revoked or expired token')
  }

  /** A bearer token wins over the cookie, even a bad one. */
  function identify(request: Incoming): Caller {
    const value = bearerToken(request)
    if (value === KEYS.halosToken)
      return { principal: 'service-account:sandbox', role: 'admin', scope: {}, by: 'fixed-token' }
    if (value !== undefined) return { ...(tokens.holder(value) ?? refuseBadToken()), by: 'minted-token' }
    const { halo_session } = parseCookies(request.headers.get('cookie') ?? '')
    if (halo_session !== KEYS.halosSession) refuse(401, 'sign in, or send a service token')
    return { principal: ADMIN, role: 'admin', scope: {}, by: 'session' }
  }

  const service: Service = {
    journal,
    answer: (request) => dispatch(api, { request, caller: identify(request), tokens, status: controls.status }),
    errorBody: ({ message }) => ({ error: message }),
  }
  const controls: Halos = {
    call: caller(service, { cookie: `halo_session=${KEYS.halosSession}` }),
    tokens: () => structuredClone(tokens.all()),
    alterToken: (id, changes) => tokens.alter(id, changes),
    accepts: (value) => value === KEYS.halosToken || tokens.holder(value) !== undefined,
    status: healthyStatus(),
  }
  return { service, controls }
}
