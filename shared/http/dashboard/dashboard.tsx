import { Hono } from 'hono'
import type { JSX } from 'hono/jsx/jsx-runtime'
import { type Engine, readService } from '../../engine/engine.ts'
import { Overtaken } from '../../usecases/commands/request.ts'
import { ACTIONS } from '../api/actions.ts'
import { actAs, type Env, type RequestContext } from '../context.ts'
import { formBody, limitBody } from '../input.ts'
import { problemOf, refusal } from '../problem.ts'
import { downloadReport } from '../report.ts'
import { ASSETS } from './assets.ts'
import { link, localPath } from './links.ts'
import { BUTTONS, leaveNotice, type Notice, takeNotice } from './notices.ts'
import { sameOriginOnly } from './origin.ts'
import { Failure } from './pages/failure.tsx'
import { findingsPage } from './pages/findings.tsx'
import { historyPage } from './pages/history.tsx'
import { overviewPage } from './pages/overview.tsx'
import { resourcePage } from './pages/resource.tsx'
import { resourcesPage } from './pages/resources.tsx'
import { secretsPage } from './pages/secrets.tsx'
import { render } from './render.ts'
import { outdateEarlierPages, type SessionOptions, Sessions } from './session.ts'
import { signInRoutes } from './sign-in.tsx'
import type { View } from './view.ts'

const PAGES: Record<string, (engine: Engine, view: View) => Promise<JSX.Element>> = {
  '/': overviewPage,
  '/findings': findingsPage,
  '/resources': resourcesPage,
  '/resource': resourcePage,
  '/secrets': secretsPage,
  '/history': historyPage,
}

export function dashboard(options: SessionOptions): Hono<Env> {
  const sessions = new Sessions(options)
  const routes = new Hono<Env>()

  routes.onError((error, c) => {
    const problem = problemOf(error, c)
    return render(c, <Failure problem={problem} back={localPath(c.req.header('referer'))} />, problem.status)
  })
  for (const { path, type, body } of Object.values(ASSETS)) {
    routes.get(path, (c) => c.body(body, 200, { 'content-type': type, 'cache-control': 'max-age=31536000, immutable' }))
  }
  routes.post('*', sameOriginOnly, limitBody())
  routes.route('/', signInRoutes(sessions, options))

  for (const [path, page] of Object.entries(PAGES)) {
    routes.get(path, async (c) => {
      const caller = await sessions.caller(c)
      if (!caller) return toSignIn(c, c.req.url)
      const engine = actAs(c, caller.actor)
      const query = filledQuery(c)
      outdateEarlierPages(c, options.secure)
      const { pauses } = await readService(engine)
      return render(
        c,
        await page(engine, { ...caller, now: engine.clock.now(), path, query, pauses, notice: takeNotice(c) }),
      )
    })
  }

  // Sent straight back here, a browser would save the file and go on showing the sign-in page.
  routes.get('/report', async (c) =>
    (await sessions.caller(c)) ? downloadReport(c, filledQuery(c)) : toSignIn(c, '/history'),
  )

  for (const { name, run } of ACTIONS) {
    const action = BUTTONS.find((button) => button === name)
    if (!action) continue
    routes.post(`/actions/${action}`, async (c) => {
      const caller = await sessions.caller(c)
      const { back, ...fields } = await formBody(c)
      const tell = (outcome: Notice['outcome']): void =>
        leaveNotice(c, { action, outcome, subject: fields.target ?? fields.address ?? fields.name }, options.secure)
      if (!caller) {
        tell('lapsed')
        return toSignIn(c, back)
      }
      if (caller.role !== 'write')
        throw refusal(403, 'this session may only read: sign out, and sign in with the write role')
      await run(actAs(c, caller.actor), inputOf(action, fields)).then(
        () => tell('done'),
        (error: unknown) => (error instanceof Overtaken ? tell('overtaken') : Promise.reject(error)),
      )
      return c.redirect(localPath(back), 303)
    })
  }

  routes.all('*', () => {
    throw refusal(404, 'there is no such page')
  })
  return routes
}

/** Without the fields that a form left blank. */
function filledQuery(c: RequestContext): Record<string, string> {
  return Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value !== ''))
}

/** What the API would be sent for a button's form, whose fields are all text. */
function inputOf(action: string, fields: Record<string, string>): object {
  // A button lifts only the pause that it stands beside.
  if (action === 'resume') return { ...fields, keep_targets: fields.target === undefined }
  return /^\d+$/.test(fields.generation ?? '') ? { ...fields, generation: Number(fields.generation) } : fields
}

function toSignIn(c: RequestContext, from: string | undefined): Response {
  const back = localPath(from)
  return c.redirect(link('/sign-in', { back: back === '/' ? undefined : back }), 303)
}
