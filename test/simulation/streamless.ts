// Node's Request, Response and timeout signals cost more than the engine's own work on a call. The long runner, which
// has a process to itself, puts these in their place. The quick set uses the real ones.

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

  static json(value: unknown, init?: ResponseInit) {
    const response = new StreamlessResponse(JSON.stringify(value), init)
    response.headers.set('content-type', 'application/json')
    return response
  }
}

/** No call hangs in the simulation, so no timeout ever fires. */
const never = new AbortController().signal

Object.assign(globalThis, { Request: StreamlessRequest, Response: StreamlessResponse })
AbortSignal.timeout = () => never
