import { once } from 'node:events'
import type { Incoming } from './incoming.ts'
import { Refusal } from './refusal.ts'
import { errorReply, type Service, serve } from './service.ts'

interface Match {
  method?: string
  /** A string must equal the whole path, without its query. */
  path?: string | RegExp
  when?: (request: Incoming) => boolean
  /** How many matching requests to let through first. */
  skip?: number
  /** How many to spoil. Without it, all until the fault is removed. */
  times?: number
}

type Effect =
  /** Without a body, the platform's own kind of error. */
  | { status: number; body?: unknown; headers?: Record<string, string> }
  /** The connection breaks before the call is done, or after. */
  | { drop: 'before' | 'after' }
  /** HTML with status 200. */
  | { maintenancePage: true }
  /** A 400 that quotes the request's body. */
  | { echoBody: true }
  /** A read answers as before the platform's latest write. */
  | { stale: true }
  /** No answer until the caller gives up. */
  | { hang: true }

export type Fault = Match & Effect

export class Faults {
  readonly #armed = new Set<{ fault: Fault; seen: number }>()

  add(fault: Fault): () => void {
    const entry = { fault, seen: 0 }
    this.#armed.add(entry)
    return () => void this.#armed.delete(entry)
  }

  clear(): void {
    this.#armed.clear()
  }

  /** The oldest fault that is due for this request. */
  take(request: Incoming): Fault | undefined {
    for (const entry of this.#armed) {
      if (!matches(entry.fault, request)) continue
      const { skip = 0, times = Infinity } = entry.fault
      entry.seen += 1
      if (entry.seen > skip && entry.seen <= skip + times) return entry.fault
    }
    return undefined
  }
}

function matches(fault: Fault, request: Incoming): boolean {
  const { method, path, when } = fault
  if ('stale' in fault && request.method !== 'GET') return false
  if (method !== undefined && method.toUpperCase() !== request.method) return false
  if (typeof path === 'string' ? path !== request.path : path && request.path.search(path) < 0) return false
  return when?.(request) ?? true
}

/** What `fetch` throws when the other side hangs up. */
export class ConnectionLost extends TypeError {
  constructor() {
    super('fetch failed', { cause: Object.assign(new Error('other side closed'), { code: 'UND_ERR_SOCKET' }) })
  }
}

const MAINTENANCE_PAGE = '<!doctype html><title>Maintenance</title><h1>We will be back shortly</h1>'

/** The reply that the server gives under a fault. Losing it, for `drop: 'after'`, is left to the caller. */
export async function serveFaulty(
  service: Service,
  request: Incoming,
  fault: Fault,
  signal: AbortSignal = new AbortController().signal,
): Promise<Response> {
  if ('stale' in fault) return serve(service, request, true)
  if ('echoBody' in fault) return errorReply(service, request, new Refusal(400, `could not process ${request.text}`))
  if ('maintenancePage' in fault) return new Response(MAINTENANCE_PAGE, { headers: { 'content-type': 'text/html' } })
  if ('hang' in fault) {
    if (!signal.aborted) await once(signal, 'abort')
    throw signal.reason
  }
  if ('drop' in fault) {
    if (fault.drop === 'before') throw new ConnectionLost()
    return serve(service, request)
  }
  const { status, body, headers } = fault
  if (body !== undefined) {
    return typeof body === 'string' ? new Response(body, { status, headers }) : Response.json(body, { status, headers })
  }
  if (status < 400) return new Response(null, { status, headers })
  return errorReply(service, request, new Refusal(status, `the sandbox was told to answer ${status}`, { headers }))
}
