import { Hono } from 'hono'
import type { Env, RequestContext } from '../context.ts'
import { formBody } from '../input.ts'
import { isSameText } from '../keyring.ts'
import { findToken, holderOf } from '../tokens.ts'
import { localPath } from './links.ts'
import { readNotice } from './notices.ts'
import { SignIn, type SignInProps } from './pages/sign-in.tsx'
import { render } from './render.ts'
import type { SessionOptions, Sessions } from './session.ts'
import { CALLBACK_PATH, SignInRefused, SingleSignOn, START_PATH } from './single-sign-on.ts'

const WRONG_TOKEN =
  'That token was not accepted. Check that driftwarden.yaml names it, and that its secret has a value. A new value counts within 10 seconds.'
const WRONG_LINK = 'That link does not sign in. Use the one that the running server printed, or enter a token.'

export function signInRoutes(sessions: Sessions, { signInToken, secure }: SessionOptions): Hono<Env> {
  const singleSignOn = new SingleSignOn(sessions, secure)

  async function page(
    c: RequestContext,
    back: unknown,
    props: Pick<SignInProps, 'refusal' | 'notice'>,
    status?: SignInRefused['status'],
  ): Promise<Response> {
    const provider = await singleSignOn.offer(c, localPath(back))
    return render(c, <SignIn {...props} back={localPath(back)} provider={provider} />, status)
  }

  async function withToken(c: RequestContext, presented: string, back: unknown): Promise<Response> {
    const token = await findToken(c, signInToken, presented)
    if (!token) return page(c, back, { refusal: WRONG_TOKEN }, 401)
    const { actor, role } = holderOf(token, 'dashboard')
    await sessions.open(c, token, { actor })
    c.var.engine.log.info({ trace: c.var.engine.trace, actor, role }, 'signed in')
    return c.redirect(localPath(back), 303)
  }

  /** `next` gives where the browser goes on to. */
  function follow(c: RequestContext, next: Promise<string>): Promise<Response> {
    return next.then(
      (url) => c.redirect(url, 303),
      (error: unknown) => {
        if (!(error instanceof SignInRefused)) throw error
        return page(c, error.back, { refusal: error.message }, error.status)
      },
    )
  }

  return new Hono<Env>()
    .get('/sign-in', (c) => {
      const { token, back } = c.req.query()
      if (token === undefined) return page(c, back, { notice: readNotice(c) })
      // A URL ends up in logs and in the browser's history, so only the token that ends with this process works in one.
      if (signInToken && isSameText(signInToken, token)) return withToken(c, token, back)
      return page(c, back, { refusal: WRONG_LINK }, 401)
    })
    .post('/sign-in', async (c) => {
      const { token = '', back } = await formBody(c)
      return withToken(c, token, back)
    })
    .get(START_PATH, (c) => follow(c, singleSignOn.begin(c, localPath(c.req.query('back')))))
    .get(CALLBACK_PATH, (c) => follow(c, singleSignOn.finish(c)))
    .post('/sign-out', async (c) => {
      await sessions.close(c)
      return c.redirect('/sign-in', 303)
    })
}
