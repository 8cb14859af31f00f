// Node's Request, Response and timeout signals cost more than the engine's own work on a call. What repeats a few calls
// thousands of times puts these in their place. Every other test uses the real ones.

type Body = string | Uint8Array | URLSearchParams | null | undefined

class Message {
  readonly body: Buffer[] | null
  readonly headers: Headers

  constructor(body: Body, headers: HeadersInit | undefined) {
    this.body = body == null ? null : [Buffer.from(body instanceof Uint8Array ? body : String(body))]
    this.headers = headers instanceof Headers ? headers : new Headers(headers)
  }

  async text() {
    return this.body?.[0].toString() ?? ''
  }

  async json() {
    return JSON.parse(await this.text())
  }
}

class StreamlessRequest extends Message {
  readonly url: string
  readonly method: string

  constructor(url: string | URL, { method = 'GET', body, headers }: RequestInit = {}) {
    super(body as Body, headers)
    this.url = String(url)
    this.method = method
    // As a server would see it. Without a length, Hono's limit on a body reads it as a stream.
    if (this.body) this.headers.set('content-length', String(this.body[0].length))
  }
}

class StreamlessResponse extends Message {
  readonly status: number
  readonly ok: boolean

  constructor(body: Body, { status = 200, headers }: ResponseInit = {}) {
    super(body, headers)
    this.status = status
    this.ok = status >= 200 && status < 300
  }

  clone() {
    return new StreamlessResponse(this.body?.[0], this)
  }

  static json(value: unknown, init?: ResponseInit) {
    const response = new StreamlessResponse(JSON.stringify(value), init)
    response.headers.set('content-type', 'application/json')
    return response
  }
}

/** Until the returned function is called. No call may hang meanwhile, since no timeout fires. */
export function goStreamless(): () => void {
  const [real, { timeout }] = [{ Request, Response }, AbortSignal]
  const never = new AbortController().signal
  Object.assign(globalThis, { Request: StreamlessRequest, Response: StreamlessResponse })
  AbortSignal.timeout = () => never
  return () => {
    Object.assign(globalThis, real)
    AbortSignal.timeout = timeout
  }
}
