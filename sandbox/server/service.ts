import { Hono } from 'hono'
import { type Incoming, readIncoming } from './incoming.ts'
import { Refusal, refuse } from './refusal.ts'
import type { Journal } from './table.ts'

/** One stand-in. Its routes are built once and shared; its state reaches them as Hono's `env`. */
export interface Service {
  journal?: Journal
  /** Does what has fallen due since the last request. */
  catchUp?(): void
  answer(request: Incoming): Response | Promise<Response>
  /** What it adds to each of its replies. */
  replyHeaders?(request: Incoming): Record<string, string>
  errorBody(refusal: Refusal, headers: Record<string, string>): unknown
}

/** Someone else, behind the client's back: no fault, latency or log applies. Throws on an error status. */
export type Call = <Reply = Record<string, unknown>>(method: string, path: string, body?: unknown) => Promise<Reply>

export type Env<State> = { Bindings: State & { request: Incoming } }

/** A root app, which leaves refusals for `serve` to word. */
export function rootApp<State>(): Hono<Env<State>> {
  return new Hono<Env<State>>()
    .onError((error) => {
      throw error
    })
    .notFound((c) => refuse(404, `no route for ${c.req.method} ${c.req.path}`))
}

export function dispatch<State>(
  app: Hono<Env<State>>,
  env: State & { request: Incoming },
): Response | Promise<Response> {
  return app.fetch(new Request(`http://sandbox${env.request.path}`, { method: env.request.method }), env)
}

export async function serve(service: Service, request: Incoming, stale = false): Promise<Response> {
  const { journal } = service
  service.catchUp?.()
  if (request.method !== 'GET') journal?.begin()
  try {
    const reply = await (stale && journal ? journal.rewound(() => service.answer(request)) : service.answer(request))
    for (const [name, value] of Object.entries(service.replyHeaders?.(request) ?? {})) reply.headers.set(name, value)
    return reply
  } catch (error) {
    if (error instanceof Refusal) return errorReply(service, request, error)
    throw error
  }
}

export function errorReply(service: Service, request: Incoming, refusal: Refusal): Response {
  const headers = { ...service.replyHeaders?.(request), ...refusal.extras.headers }
  return Response.json(service.errorBody(refusal, headers), { status: refusal.status, headers })
}

export function caller(service: Service, headers: Record<string, string>): Call {
  return async (method, path, body) => {
    const init = { method, headers, body: body instanceof FormData ? body : JSON.stringify(body) }
    const response = await serve(service, await readIncoming(`http://sandbox${path}`, init))
    const text = await response.text()
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`)
    return JSON.parse(text || 'null')
  }
}
