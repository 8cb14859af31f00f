import { randomUUID } from 'node:crypto'
import { Hono } from 'hono'
import { secureHeaders } from 'hono/secure-headers'
import type { Engine } from '../engine/engine.ts'
import { api } from './api/api.ts'
import { API_ROOT } from './api/openapi.ts'
import type { Env } from './context.ts'
import { dashboard } from './dashboard/dashboard.tsx'
import { Keyring } from './keyring.ts'
import { answerWithProblem, refusal } from './problem.ts'
import { webhooks } from './webhooks.ts'

export interface AppOptions {
  /** Called once for each request. */
  engine(actor: string, trace?: string): Engine
  /** A token of the write role that also signs in by link: see `signInPath`. */
  signInToken?: string
  /** Served over HTTPS, so that the session cookie may insist on it. */
  secure?: boolean
  /** Routes that only a lasting process has. They come before all others but `/healthz`. */
  extraRoutes?: readonly Hono<Env>[]
}

const NONE = ["'none'"]
const SELF = ["'self'"]

export function createApp({ engine, signInToken, secure = false, extraRoutes = [] }: AppOptions): Hono {
  const app = new Hono<Env>()
  const keyring = new Keyring()
  app.onError(answerWithProblem)
  app.use(
    secureHeaders({
      contentSecurityPolicy: {
        defaultSrc: NONE,
        styleSrc: SELF,
        imgSrc: SELF,
        formAction: SELF,
        baseUri: NONE,
        frameAncestors: NONE,
      },
      // With no referrer at all, a browser would hide the Origin of our own forms too.
      referrerPolicy: 'same-origin',
      strictTransportSecurity: secure && 'max-age=31536000',
      xFrameOptions: 'DENY',
    }),
  )
  app.get('/healthz', (c) => c.json({ status: 'ok' }))
  app.use(async (c, next) => {
    c.set('engine', engine('anonymous', randomUUID()))
    c.set('keyring', keyring)
    c.header('cache-control', 'no-store')
    await next()
  })

  for (const routes of extraRoutes) app.route('/', routes)
  app.route('/webhooks', webhooks())
  app.route(API_ROOT, api(signInToken))
  app.on('ALL', ['/api/*', '/webhooks/*'], () => {
    throw refusal(404, `there is no such route: ${API_ROOT}/openapi.json lists them`)
  })
  app.route('/', dashboard({ signInToken, secure }))
  return new Hono().route('/', app)
}
