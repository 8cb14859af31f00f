import { ROLES, type Role } from '../core/access.ts'
import type { Config } from '../core/desired-state.ts'
import { Secret } from '../core/secret.ts'
import type { RequestContext } from './context.ts'
import { isSameText, type Key } from './keyring.ts'
import { refusal } from './problem.ts'

/** Who is calling, and what they may do. */
export interface Caller {
  role: Role
  /** As the history names them. */
  actor: string
}

export interface Token {
  role: Role
  /** The shared tokens have none. */
  name?: string
  value: Secret
}

/** The strongest first, and a named one before a shared one, should two have the same value. */
export function tokenKeys({ http }: Config): (Key & Omit<Token, 'value'>)[] {
  const { tokens, readToken: read, writeToken: write } = http
  const shared = { read, write }
  return ROLES.flatMap((role) => [
    ...tokens.filter((one) => one.role === role).map(({ name, token }) => ({ role, name, reference: token })),
    { role, reference: shared[role] },
  ])
}

/** The one that `serve` makes up, and prints in a link. */
export function startupToken(signInToken: string | undefined): Token | undefined {
  return signInToken ? { role: 'write', value: new Secret(signInToken) } : undefined
}

export async function findToken(
  c: RequestContext,
  signInToken: string | undefined,
  presented: string,
): Promise<Token | undefined> {
  const text = presented.trim()
  if (!text) return undefined
  const fits = (value: Secret): boolean => isSameText(value.reveal().trim(), text)
  const startup = startupToken(signInToken)
  return startup && fits(startup.value) ? startup : c.var.keyring.find(c.var.engine, tokenKeys, fits)
}

export function holderOf({ role, name }: Omit<Token, 'value'>, place: 'api' | 'dashboard'): Caller {
  return { role, actor: name === undefined ? `${place}:${role}` : `token:${name}` }
}

/** Throws a 401 unless the request has a bearer token. A dashboard session does not count, so no page can call the API. */
export async function authenticate(c: RequestContext, signInToken: string | undefined): Promise<Caller> {
  const [, presented = ''] = /^Bearer (.+)$/i.exec(c.req.header('authorization') ?? '') ?? []
  const token = await findToken(c, signInToken, presented)
  if (token) return holderOf(token, 'api')
  c.header('www-authenticate', 'Bearer')
  throw refusal(
    401,
    'send `Authorization: Bearer TOKEN`, with the value of `http.read_token`, `http.write_token` or one of `http.tokens` of driftwarden.yaml. A new value counts within 10 seconds',
  )
}
