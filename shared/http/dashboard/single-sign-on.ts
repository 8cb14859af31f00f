import { deleteCookie, getCookie, setCookie } from 'hono/cookie'
import * as z from 'zod'
import { type OidcSettings, roleOf } from '../../core/access.ts'
import { attemptSchema, discoverProvider, type IdentityProvider, type Person } from '../../core/oidc.ts'
import { jsonFields } from '../../core/redactor.ts'
import type { Secret } from '../../core/secret.ts'
import { clip } from '../../core/text.ts'
import type { RequestContext } from '../context.ts'
import { KEY_REFRESH } from '../keyring.ts'
import { refusal } from '../problem.ts'
import { Recent } from '../recent.ts'
import { link, localPath } from './links.ts'
import { cookieName, type Sessions } from './session.ts'

export const START_PATH = '/sign-in/oidc'
export const CALLBACK_PATH = '/sign-in/callback'

const ATTEMPT_SECONDS = 600
/** A browser drops a cookie of over 4 kB, and the sign-in with it. */
const MAX_BACK = 1000
const keptSchema = attemptSchema.extend({ back: z.string() })

/** Its message is for the person at the browser, who is not known yet. */
export class SignInRefused extends Error {
  readonly status: 401 | 403 | 502
  readonly back: string

  constructor(status: SignInRefused['status'], back: string, message: string) {
    super(message)
    this.status = status
    this.back = back
  }
}

interface Client {
  oidc: OidcSettings
  secret: Secret
  provider: IdentityProvider
  redirectUri: string
}

/** Sign-in through `http.oidc`. Until it succeeds only the browser keeps anything, so any replica can finish it. */
export class SingleSignOn {
  readonly #sessions: Sessions
  readonly #secure: boolean
  readonly #providers = new Recent<IdentityProvider>()

  constructor(sessions: Sessions, secure: boolean) {
    this.#sessions = sessions
    this.#secure = secure
  }

  /** The link that starts it. That is on `http.url`, since the browser must come back to the host that has its cookie. */
  async offer(c: RequestContext, back: string): Promise<{ href: string; host: string } | undefined> {
    const { oidc, url } = (await c.var.keyring.config(c.var.engine))?.http ?? {}
    const path = link(START_PATH, { back: back === '/' ? undefined : back })
    return oidc && { href: url ? new URL(path, url).href : path, host: new URL(oidc.issuer).host }
  }

  /** Resolves to the provider's page. */
  async begin(c: RequestContext, back: string): Promise<string> {
    const { provider, redirectUri } = await this.#client(c, back)
    const { url, attempt } = await provider.begin(redirectUri)
    setCookie(c, this.#cookieName(c), JSON.stringify({ ...attempt, back: back.length > MAX_BACK ? '/' : back }), {
      httpOnly: true,
      secure: this.#secure,
      // The provider's redirect comes from another site, and a Strict cookie would stay behind.
      sameSite: 'Lax',
      maxAge: ATTEMPT_SECONDS,
    })
    return url
  }

  /** Opens a session, and resolves to the page that was first asked for. */
  async finish(c: RequestContext): Promise<string> {
    const { log, trace } = c.var.engine
    const answer = new URL(c.req.url).searchParams
    const attempt = keptSchema.safeParse(jsonFields(getCookie(c, this.#cookieName(c)) ?? '')).data
    if (!attempt || attempt.state !== answer.get('state'))
      throw new SignInRefused(401, '/', 'That sign-in took over 10 minutes, or was begun elsewhere. Sign in again.')
    deleteCookie(c, this.#cookieName(c), { secure: this.#secure })
    const back = localPath(attempt.back)
    if (answer.has('error')) {
      const reason = [answer.get('error'), answer.get('error_description')].filter(Boolean).join(': ')
      throw new SignInRefused(401, back, `The identity provider did not sign you in (${clip(reason, 300)}).`)
    }

    const { oidc, secret, provider, redirectUri } = await this.#client(c, back)
    const person = await provider.finish(answer, attempt, redirectUri, secret).catch(failure(c, back))
    const groups = (person.groups ?? []).filter((group) => roleOf(oidc, [group]))
    const role = roleOf(oidc, groups)
    const actor = `user:${person.name}`
    if (!role) {
      log.warn({ trace, actor, subject: person.subject, groups: person.groups }, 'a person has no group with a role')
      throw new SignInRefused(403, back, whyNoRole(person, oidc))
    }
    await this.#sessions.open(c, { oidc, value: secret }, { actor, groups })
    log.info({ trace, actor, subject: person.subject, role }, 'signed in')
    return back
  }

  async #client(c: RequestContext, back: string): Promise<Client> {
    const { engine, keyring } = c.var
    const { oidc, url } = (await keyring.config(engine))?.http ?? {}
    if (!oidc) throw refusal(404, 'single sign-on is not set up: driftwarden.yaml has no `http.oidc`')
    const secret = await keyring.value(engine, oidc.client_secret)
    if (!secret) throw refusal(503, '`http.oidc.client_secret` has no value that can be read: run `driftwarden doctor`')
    const provider = await this.#providers
      .get(engine, JSON.stringify(oidc), KEY_REFRESH, () => discoverProvider(oidc, engine.fetchTrusting(oidc.ca)))
      .catch(failure(c, back))
    // Behind a proxy that ends TLS, the request itself is plain http.
    const origin = url ?? `${this.#secure ? 'https' : 'http'}://${new URL(c.req.url).host}`
    return { oidc, secret, provider, redirectUri: new URL(CALLBACK_PATH, origin).href }
  }

  #cookieName(c: RequestContext): string {
    return `${cookieName(c, this.#secure)}-attempt`
  }
}

/** The cause may name hosts inside the company, so only the log has it. */
function failure(c: RequestContext, back: string): (error: unknown) => never {
  const { log, redactor, trace } = c.var.engine
  return (error) => {
    log.warn({ trace, error: redactor.explain(error) }, 'a sign-in through the identity provider failed')
    const message = `Signing in through the identity provider failed. Try again, or look for ${trace} in the logs.`
    throw new SignInRefused(502, back, message)
  }
}

function whyNoRole({ name, groups }: Person, { groups_claim = 'groups' }: OidcSettings): string {
  return groups
    ? `${name} is in no group that has a role here. Ask an administrator for one that http.oidc.roles names.`
    : `The identity provider sent no ${groups_claim} claim for ${name}. Ask an administrator to check your groups, and http.oidc.groups_claim.`
}
