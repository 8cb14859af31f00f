import * as z from 'zod'
import { messageOf, RemoteError } from './errors.ts'

export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>

export const MAX_REPLY_BYTES = 32 * 1024 * 1024
export const DEFAULT_TIMEOUT_MS = 30_000

/** A URL that credentials may be sent to. */
export function endpoint({ query = false } = {}): z.ZodString {
  return z.string().superRefine((text, context) => {
    const message = endpointFault(text, query)
    if (message) context.addIssue({ code: 'custom', message })
  })
}

export const certificates = z
  .string()
  .refine(
    (text) => text.includes('-----BEGIN CERTIFICATE-----') && !text.includes('PRIVATE KEY'),
    'give PEM certificates and no private key, as text or as { file: PATH }',
  )

export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)
}

/** The proxy that the environment names, or ''. */
export function proxyVariable(): string {
  return (process.env.https_proxy || process.env.HTTPS_PROXY || '').trim()
}

function endpointFault(text: string, queryAllowed: boolean): string | undefined {
  if (!URL.canParse(text)) return 'write a whole URL, such as https://example.com'
  // Paths are joined to the text as it was typed, so what the parser forgives is refused here.
  if (/\s/.test(text)) return 'take the spaces and line breaks out of the URL'
  const url = new URL(text)
  if (url.protocol !== 'https:' && !(url.protocol === 'http:' && isLoopback(url.hostname)))
    return 'use https: plain http is for loopback only'
  if (url.username || url.password) return 'take the credentials out of the URL, and name them as a secret'
  if (text.includes('#') || (text.includes('?') && !queryAllowed)) return 'take the query or fragment out of the URL'
  return undefined
}

/**
 * Gives each request a time limit and a size limit, and follows no redirect, since that would send a secret on.
 * The reply is read in full, so nothing can fail after it resolves. Errors name the origin only: a path can be a secret.
 */
export function guarded(fetch: Fetch, timeoutMs = DEFAULT_TIMEOUT_MS): Fetch {
  return async (url, init) => {
    const destination = new URL(url instanceof Request ? url.url : url)
    const { origin } = destination
    const signal = AbortSignal.timeout(timeoutMs)
    try {
      const response = await fetch(url, { ...init, redirect: 'manual', signal })
      const body = await readLimited(response, origin)
      if (response.status >= 300 && response.status < 400) {
        throw new RemoteError(
          `${origin} answered with a redirect, which is never followed: use the final URL`,
          response.status,
        )
      }
      return new Response(body.length ? body : null, { status: response.status, headers: response.headers })
    } catch (error) {
      if (error instanceof RemoteError) throw error
      if (signal.aborted) throw new RemoteError(`${origin} did not answer within ${timeoutMs / 1000}s`)
      throw new RemoteError(`${origin} could not be reached: ${whyUnreachable(destination, error)}`)
    }
  }
}

/** The innermost cause, since `fetch` says only that it failed, and what on the way may be to blame. */
export function whyUnreachable(url: URL, error: unknown): string {
  if (error instanceof Error && error.cause) return whyUnreachable(url, error.cause)
  const cause = messageOf(error)
  if (/self.signed|unable to (verify|get).*certificate/.test(cause))
    return `${cause} (to trust its CA, set NODE_EXTRA_CA_CERTS, or a target's \`ca\`)`
  const mayBeProxied = proxyVariable() !== '' && url.protocol === 'https:' && !isLoopback(url.hostname)
  return mayBeProxied ? `${cause} (check HTTPS_PROXY and NO_PROXY)` : cause
}

async function readLimited(response: Response, origin: string): Promise<Buffer> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of response.body ?? []) {
    size += chunk.length
    if (size > MAX_REPLY_BYTES) throw new RemoteError(`${origin} sent a reply of over 32 MiB`, response.status)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

/** A successful reply's JSON. Anything else, such as a maintenance page, throws without quoting it. */
export async function parseReply<T>(
  response: Response,
  schema: z.ZodType<T>,
  service: string,
  call?: string,
): Promise<T> {
  const parsed = schema.safeParse(await response.json().catch(() => undefined))
  if (parsed.success) return parsed.data
  const at = parsed.error.issues[0]?.path.join('.')
  throw new RemoteError(
    `${service} answered ${response.status}, but not with the JSON expected${at ? ` (at ${at})` : ''}${call ? ` (${call})` : ''}`,
  )
}

/** For a call with no reply to parse: a maintenance or sign-in page can come with status 200, and nothing was done. */
export async function refusePage(response: Response, service: string): Promise<void> {
  if ((await response.text()).trimStart().startsWith('<')) {
    throw new RemoteError(`${service} answered ${response.status} with a web page, so the call is taken as not done`)
  }
}

/** How long a reply asks us to wait, if it says. */
export function retryAfterMs(response: Response, now: Date): number | undefined {
  const header = response.headers.get('retry-after')
  if (!header) return undefined
  const wait = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now.getTime()
  return Number.isNaN(wait) ? undefined : Math.max(0, wait)
}
