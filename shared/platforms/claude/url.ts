import * as z from 'zod'

export const webUrl = z.url({ protocol: /^https?$/, error: 'write a whole URL, such as https://example.com' })

/** As the API matches MCP servers: the case of scheme and host, a default port and a trailing slash mean nothing. */
export function canonicalUrl(text: string): string {
  if (!URL.canParse(text)) return text
  return new URL(text).href.replace(/^([^?#]*?)\/(?=$|[?#])/, '$1')
}

export function sameUrl(declared: unknown, live: unknown): boolean {
  if (declared === live) return true
  return typeof declared === 'string' && typeof live === 'string' && canonicalUrl(declared) === canonicalUrl(live)
}
