import { createHmac, randomUUID } from 'node:crypto'
import { deleteCookie, getCookie, setCookie } from 'hono/cookie'
import { type OidcSettings, roleOf } from '../../core/access.ts'
import type { Config } from '../../core/desired-state.ts'
import { HOUR, SECOND, toMilliseconds } from '../../core/duration.ts'
import type { Secret } from '../../core/secret.ts'
import { addSignIn, findSignIn, removeSignIn, type SignIn } from '../../engine/sign-ins.ts'
import type { RequestContext } from '../context.ts'
import { isSameText, type Key } from '../keyring.ts'
import { type Caller, holderOf, startupToken, type Token, tokenKeys } from '../tokens.ts'

const LIFETIME = 12 * HOUR

export interface SessionOptions {
  signInToken?: string
  secure: boolean
}

/** How someone came in: with a token, or through the identity provider. */
type Entrance = Omit<Token, 'value'> | { oidc: OidcSettings }

/**
 * A session is an entry in the bucket, so that signing out ends it everywhere. Its cookie is signed with the token, or
 * the client secret, that let it in. So a made-up cookie costs no read, and a new value ends all sessions of the old.
 */
export class Sessions {
  readonly #options: SessionOptions
  /** When each session that is known to have ended would have run out. Its cookie costs no more reads. */
  readonly #ended = new Map<string, number>()

  constructor(options: SessionOptions) {
    this.#options = options
  }

  async open(
    c: RequestContext,
    entrance: Entrance & { value: Secret },
    who: Pick<SignIn, 'actor' | 'groups'>,
  ): Promise<void> {
    // The browser is about to lose the cookie with which it could have signed out.
    await this.#end(c)
    const { engine } = c.var
    const { secure } = this.#options
    const asked = 'oidc' in entrance && entrance.oidc.session_lifetime
    const lifetime = asked ? toMilliseconds(asked) : LIFETIME
    const [id, end] = [randomUUID(), engine.clock.now().getTime() + lifetime]
    await addSignIn(engine, { id, actor: who.actor, groups: who.groups, until: new Date(end).toISOString() })
    setCookie(c, cookieName(c, secure), `${end}.${id}.${signature(entrance.value, entrance, `${end}.${id}`)}`, {
      httpOnly: true,
      secure,
      // A link in an alert must open signed in, and no GET changes anything.
      sameSite: 'Lax',
      maxAge: lifetime / SECOND,
    })
  }

  /** If the bucket cannot be written this throws, and the browser keeps its cookie, to try again with. */
  async close(c: RequestContext): Promise<void> {
    const { secure } = this.#options
    await this.#end(c)
    deleteCookie(c, cookieName(c, secure), { secure })
  }

  /** A person's role goes by today's `driftwarden.yaml`, and by the groups that they had when they signed in. */
  async caller(c: RequestContext): Promise<Caller | undefined> {
    const session = await this.#find(c)
    if (!session) return undefined
    const { entrance, actor, groups = [] } = session
    if (!('oidc' in entrance)) return holderOf(entrance, 'dashboard')
    const role = roleOf(entrance.oidc, groups)
    return role && { role, actor }
  }

  async #end(c: RequestContext): Promise<void> {
    const session = await this.#find(c)
    if (!session) return
    const { engine } = c.var
    await removeSignIn(engine, session.id)
    engine.log.info({ trace: engine.trace, actor: session.actor }, 'signed out')
  }

  async #find(c: RequestContext): Promise<(SignIn & { entrance: Entrance }) | undefined> {
    const { engine, keyring } = c.var
    const now = engine.clock.now().getTime()
    const [end = '', id = '', signed = ''] = getCookie(c, cookieName(c, this.#options.secure))?.split('.') ?? []
    if (!(Number(end) > now) || this.#ended.has(id)) return undefined

    const fits = (value: Secret, entrance: Entrance): boolean =>
      isSameText(signature(value, entrance, `${end}.${id}`), signed)
    const startup = startupToken(this.#options.signInToken)
    const entrance = startup && fits(startup.value, startup) ? startup : await keyring.find(engine, entrances, fits)
    if (!entrance) return undefined
    const signIn = await findSignIn(engine, id)
    if (signIn) return { ...signIn, entrance }

    for (const [other, until] of this.#ended) if (until <= now) this.#ended.delete(other)
    this.#ended.set(id, Number(end))
    return undefined
  }
}

function entrances(config: Config): (Key & Entrance)[] {
  const { oidc } = config.http
  return [...tokenKeys(config), ...(oidc ? [{ oidc, reference: oidc.client_secret }] : [])]
}

function signature(key: Secret, entrance: Entrance, session: string): string {
  const scope = 'oidc' in entrance ? [entrance.oidc.issuer, entrance.oidc.client_id] : holderOf(entrance, 'dashboard')
  return createHmac('sha256', key.reveal())
    .update(JSON.stringify(['driftwarden session', scope, session]))
    .digest('base64url')
}

/** Cookies know no ports, so two local projects would otherwise sign each other out. */
export function cookieName(c: RequestContext, secure: boolean): string {
  return secure ? '__Host-driftwarden' : `driftwarden-${new URL(c.req.url).port || 80}`
}

/**
 * Chrome keeps even a `no-store` page for Back, with its old standings and whatever was typed into it, unless a cookie
 * has changed since. So each page changes one.
 */
export function outdateEarlierPages(c: RequestContext, secure: boolean): void {
  setCookie(c, 'driftwarden-page', c.var.engine.trace, { httpOnly: true, secure, sameSite: 'Lax' })
}
