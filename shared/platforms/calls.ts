import * as z from 'zod'
import type { Fetch } from '../core/http.ts'

/** A word that `isSameFailure` passes over, so that a finding does not change with each new id. */
const REQUEST_ID = /^[\w:.-]{1,128}$/

/** How an error names the call that failed: `GET /v1/agents, request-id:req_01ABC`. A query is left out. */
export function describeCall(method: string, url: string | URL, reply?: Response): string {
  const id = reply?.headers.get('request-id') ?? reply?.headers.get('x-request-id') ?? ''
  return `${method.toUpperCase()} ${new URL(url).pathname}${REQUEST_ID.test(id) ? `, request-id:${id}` : ''}`
}

/** An endpoint without a trailing slash, and without the `prefix` that each of its routes brings itself. */
export function baseUrl(endpoint: string, prefix = ''): string {
  const { origin, pathname } = new URL(endpoint)
  const path = pathname.replace(/\/+$/, '')
  return origin + (path.endsWith(prefix) ? path.slice(0, path.length - prefix.length) : path)
}

/** A response, and how an error names the call that it answers. */
export interface Reply {
  response: Response
  call: string
}

export async function sendJson(fetch: Fetch, method: string, url: string, auth: object, body?: object): Promise<Reply> {
  const headers = { accept: 'application/json', ...(body && { 'content-type': 'application/json' }), ...auth }
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) })
  return { response, call: describeCall(method, url, response) }
}

/** What follows the status in a message about a refusal: its `error`, if the body has one, and the call. */
export async function describeRefusal({ response, call }: Reply): Promise<string> {
  const { data } = z.object({ error: z.string() }).safeParse(await response.json().catch(() => undefined))
  return `${data ? `: ${data.error}` : ''} (${call})`
}
