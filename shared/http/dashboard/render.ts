import type { JSX } from 'hono/jsx/jsx-runtime'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { printable } from '../../core/text.ts'
import type { RequestContext } from '../context.ts'

/** JSX escapes markup. Control and bidi characters are spelt out here, for the whole page, so that no part can forget. */
export async function render(
  c: RequestContext,
  page: JSX.Element,
  status: ContentfulStatusCode = 200,
): Promise<Response> {
  const html = String(await page).replace(/[^\n\t]+/g, printable)
  return c.html(`<!doctype html>${html}`, status)
}
