export interface Upload {
  field: string
  name: string
  type: string
  content: Buffer
}

/** A request read to its end, so that handlers need not await and each one is atomic. */
export interface Incoming {
  method: string
  url: URL
  path: string
  query: Record<string, string>
  headers: Headers
  /** Parsed JSON, a form's fields (files by name), or else the text. */
  body: unknown
  text: string
  uploads: Upload[]
}

type Content = Pick<Incoming, 'body' | 'text' | 'uploads'>

export async function readIncoming(input: string | URL | Request, init: RequestInit = {}): Promise<Incoming> {
  const { body } = init
  // Streams cost more than all the rest of a call, so the usual bodies never become one.
  if (!(input instanceof Request) && (body == null || typeof body === 'string' || body instanceof FormData)) {
    const headers = new Headers(init.headers)
    const content = body instanceof FormData ? await readMultipart(body) : readText(body ?? '', headers)
    return assemble(init.method ?? 'GET', new URL(input), headers, content)
  }
  const request = new Request(input, init)
  const content = request.headers.get('content-type')?.startsWith('multipart/form-data')
    ? await readMultipart(await request.formData())
    : readText(await request.text(), request.headers)
  return assemble(request.method, new URL(request.url), request.headers, content)
}

export function bearerToken(request: Incoming): string | undefined {
  return request.headers.get('authorization')?.match(/^Bearer (.+)$/i)?.[1]
}

function assemble(method: string, url: URL, headers: Headers, content: Content): Incoming {
  const query = Object.fromEntries(url.searchParams)
  return { method: method.toUpperCase(), url, path: url.pathname, query, headers, ...content }
}

function readText(text: string, headers: Headers): Content {
  if (headers.get('content-type')?.startsWith('application/x-www-form-urlencoded')) {
    return { body: Object.fromEntries(new URLSearchParams(text)), text, uploads: [] }
  }
  try {
    return { body: text === '' ? undefined : JSON.parse(text), text, uploads: [] }
  } catch {
    return { body: text, text, uploads: [] }
  }
}

async function readMultipart(form: FormData): Promise<Content> {
  const uploads: Upload[] = []
  const fields = new Map<string, string | string[]>()
  for (const [field, value] of form) {
    if (typeof value === 'string') fields.set(field, value)
    else {
      uploads.push({ field, name: value.name, type: value.type, content: Buffer.from(await value.arrayBuffer()) })
      fields.set(field, [fields.get(field) ?? [], value.name].flat())
    }
  }
  const body = Object.fromEntries(fields)
  return { body, text: JSON.stringify(body), uploads }
}
