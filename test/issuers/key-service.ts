/** Where a service's API has each part of a key, as its own documentation says. */
export interface Shape {
  /** The URL at which keys are made and listed. */
  keys: string
  /** The headers that open it. */
  admin: Record<string, string>
  nameIn(body): string
  created(key): object
  listed(key): object
  /** One page of the listed keys, two at a time. */
  page(keys: object[], query: URLSearchParams): unknown
  verify: { url: string; headers(value: string): Record<string, string>; reply?: object }
}

export const ADMIN = 'admin-credential-of-this-test'

/** A stand-in for a service that makes keys. It starts with three that are someone else's. */
export function keyService(shape: Shape) {
  const keys = ['one', 'two', 'three'].map((name, at) => ({ id: at + 1, name, value: `foreign-${name}` }))
  const bodies = []
  let made = keys.length
  const service = {
    bodies,
    /** The values that were issued, and still work. */
    live: () => keys.slice(3).map(({ value }) => value),
    foreign: () => keys.filter(({ value }) => value.startsWith('foreign-')).length,
    /** The next key is made, and its reply never arrives. */
    loseReply: false,

    async serve(request: Request): Promise<Response> {
      const url = new URL(request.url)
      const place = url.origin + url.pathname
      const has = (headers: object) =>
        Object.entries(headers).every(([name, text]) => request.headers.get(name) === text)
      const refusal = (status: number, message: string) => Response.json({ message }, { status })
      if (place === shape.verify.url) {
        const works = keys.some(({ value }) => has(shape.verify.headers(value)))
        return works ? Response.json(shape.verify.reply ?? {}) : refusal(401, 'no such key')
      }
      if (!has(shape.admin)) return refusal(401, 'not an administrator')
      const call = `${request.method} ${place}`
      if (call === `GET ${shape.keys}`) return Response.json(shape.page(keys.map(shape.listed), url.searchParams))
      if (call === `POST ${shape.keys}`) return create(await request.json())
      const at = keys.findIndex(({ id }) => call === `DELETE ${shape.keys}/${id}`)
      if (at < 0) return refusal(404, 'not found')
      keys.splice(at, 1)
      return new Response(null, { status: 204 })
    },
  }

  function create(body: object) {
    const key = { id: ++made, name: shape.nameIn(body), value: `issued-value-number-${made}` }
    bodies.push(body)
    keys.push(key)
    if (!service.loseReply) return Response.json(shape.created(key), { status: 201 })
    service.loseReply = false
    throw new TypeError('fetch failed')
  }
  return service
}

export const numbered = (keys: object[], page: number) => keys.slice(page * 2, page * 2 + 2)
