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
