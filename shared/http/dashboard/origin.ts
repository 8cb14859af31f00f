import type { MiddlewareHandler } from 'hono'
import { refusal } from '../problem.ts'

/** SameSite is not enough: another port of this host, or another API under the same domain, is the same site. */
export const sameOriginOnly: MiddlewareHandler = async (c, next) => {
  const { 'sec-fetch-site': site, origin = '' } = c.req.header()
  const isOurs = site
    ? site === 'same-origin'
    : URL.canParse(origin) && new URL(origin).host === new URL(c.req.url).host
  if (!isOurs) throw refusal(403, 'this form was sent from another site, so nothing was done: use the dashboard itself')
  await next()
}
