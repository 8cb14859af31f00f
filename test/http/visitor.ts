import type { Hono } from 'hono'

/** A browser's cookie jar. Each request may go to another replica. */
export function visitor(home: Hono, origin = 'http://localhost') {
  const jar = new Map<string, string>()
  const cookie = () => [...jar.values()].join('; ')
  async function send(path: string, init: RequestInit, app: Hono) {
    const headers = { cookie: cookie(), 'sec-fetch-site': 'same-origin' }
    const reply = await app.request(new URL(path, origin), { ...init, headers })
    for (const line of reply.headers.getSetCookie()) {
      const [name] = line.split('=')
      if (line.includes('Max-Age=0')) jar.delete(name)
      else jar.set(name, line.split(';')[0])
    }
    return reply
  }
  return {
    jar,
    cookie,
    open: (path: string, app = home) => send(path, {}, app),
    submit: (path: string, fields: Record<string, string> = {}, app = home) =>
      send(path, { method: 'POST', body: new URLSearchParams(fields) }, app),
    /** Someone else, with the cookies as they are now. */
    copy() {
      const other = visitor(home, origin)
      for (const [name, value] of jar) other.jar.set(name, value)
      return other
    },
  }
}
