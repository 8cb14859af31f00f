import { createHmac } from 'node:crypto'
import type { MiddlewareHandler } from 'hono'
import { deleteCookie, getCookie, setCookie } from 'hono/cookie'
import { HOUR, SECOND } from '../../core/duration.ts'
import type { RequestContext } from '../context.ts'
import { type Grant, isSameText, type Role, readGrants } from '../keys.ts'
import { refusal } from '../problem.ts'

const LIFETIME = 12 * HOUR

export interface SessionOptions {
  signInToken?: string
  secure: boolean
}

/** A session is its end and a signature made with the token. So nothing is stored, and a new token ends them all. */
export class Sessions {
  readonly #options: SessionOptions

  constructor(options: SessionOptions) {
    this.#options = options
  }

  open(c: RequestContext, grant: Grant): void {
    const end = String(c.var.engine.clock.now().getTime() + LIFETIME)
    setCookie(c, this.#cookieName(c), `${end}.${signature(grant, end)}`, {
      httpOnly: true,
      secure: this.#options.secure,
      // A link in an alert must open signed in, and no GET changes anything.
      sameSite: 'Lax',
      maxAge: LIFETIME / SECOND,
    })
  }

  close(c: RequestContext): void {
    deleteCookie(c, this.#cookieName(c), { secure: this.#options.secure })
  }

  async role(c: RequestContext): Promise<Role | undefined> {
    const [end = '', signed = ''] = getCookie(c, this.#cookieName(c))?.split('.') ?? []
    if (!(Number(end) > c.var.engine.clock.now().getTime())) return undefined
    const grants = await readGrants(c.var.engine, this.#options.signInToken)
    return grants.find((grant) => isSameText(signature(grant, end), signed))?.role
  }

  /** Cookies know no ports, so two local projects would otherwise sign each other out. */
  #cookieName(c: RequestContext): string {
    return this.#options.secure ? '__Host-driftwarden' : `driftwarden-${new URL(c.req.url).port || 80}`
  }
}

function signature({ role, token }: Grant, end: string): string {
  return createHmac('sha256', token.reveal()).update(`driftwarden session ${role} ${end}`).digest('base64url')
}

/** SameSite is not enough: another port of this host, or another API under the same domain, is the same site. */
export const sameOriginOnly: MiddlewareHandler = async (c, next) => {
  const { 'sec-fetch-site': site, origin = '' } = c.req.header()
  const isOurs = site
    ? site === 'same-origin'
    : URL.canParse(origin) && new URL(origin).host === new URL(c.req.url).host
  if (!isOurs) throw refusal(403, 'this form was sent from another site, so nothing was done: use the dashboard itself')
  await next()
}

/**
 * Chrome keeps even a `no-store` page for Back, with its old standings and whatever was typed into it, unless a cookie
 * has changed since. So each page changes one.
 */
export function outdateEarlierPages(c: RequestContext, secure: boolean): void {
  setCookie(c, 'driftwarden-page', c.var.engine.trace, { httpOnly: true, secure, sameSite: 'Lax' })
}
