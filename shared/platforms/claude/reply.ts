import * as z from 'zod'
import { isFields } from '../../core/data.ts'
import { RemoteError } from '../../core/errors.ts'
import { jsonFields } from '../../core/redactor.ts'

/** A call of the SDK. Its own parsing is skipped, since that reads a maintenance page as an empty list. */
export type Call<T> = Promise<T> & { asResponse(): Promise<Response> }

export interface Page<Item> {
  data: Item[]
  next_page: string | null
}

/** A response that knows which call it answers, for errors to name. */
export class Reply extends Response {
  readonly call: string

  constructor(response: Response, call: string) {
    super(response.body, response)
    this.call = call
  }
}

/** Only the API's own `not_found_error` means that a resource is gone. A proxy's 404 must not get it made again. */
class NotFound extends RemoteError {}

const errorBody = z.object({ error: z.object({ type: z.string(), message: z.string() }) })

export async function failureOf(response: Reply): Promise<RemoteError> {
  const { status, call } = response
  const error = errorBody.safeParse(await jsonOf(response)).data?.error
  if (!error) return new RemoteError(`Claude answered ${status}, but not with an error of its API (${call})`, status)
  const advice = status === 401 || status === 403 ? ". Check the target's token and workspace_id." : ''
  const Failure = status === 404 && error.type === 'not_found_error' ? NotFound : RemoteError
  return new Failure(`Claude answered ${status}: ${error.message} (${call})${advice}`, status)
}

export async function one<Item>(call: Call<Item>): Promise<Item> {
  const reply = await replyTo(call)
  const body = await jsonOf(reply)
  if (!hasId(body)) throw malformed(reply.call)
  return body as Item
}

export async function page<Item>(call: Call<Page<Item>>): Promise<Page<Item> & Pick<Reply, 'call'>> {
  return pageIn(await replyOf(call))
}

interface Unparsed {
  body: Uint8Array
  call: string
}

export async function replyOf(call: Call<unknown>): Promise<Unparsed> {
  const reply = await replyTo(call)
  return { body: new Uint8Array(await reply.arrayBuffer().catch(() => new ArrayBuffer(0))), call: reply.call }
}

export function pageIn<Item>(reply: Unparsed): Page<Item> & Pick<Reply, 'call'> {
  const body = jsonFields(new TextDecoder().decode(reply.body))
  if (!body || !Array.isArray(body.data) || !body.data.every(hasId)) throw malformed(reply.call)
  const next = body.next_page || null
  if (next === null ? body.has_more : typeof next !== 'string') throw malformed(reply.call)
  return { data: body.data, next_page: next as string | null, call: reply.call }
}

export function unlessNotFound<T>(result: Promise<T>): Promise<T | undefined> {
  return result.catch((error: unknown) => (error instanceof NotFound ? undefined : Promise.reject(error)))
}

/** `where` is the call, or the item that is at fault. It has no status: a write answered so may have been carried out. */
export function malformed(where = 'in an item'): RemoteError {
  return new RemoteError(
    `Claude answered, but not with the JSON expected (${where}): check the target's endpoint, or try later`,
  )
}

/** The SDK hands back the very response that the middleware of `Api` gave it. */
function replyTo(call: Call<unknown>): Promise<Reply> {
  return call.asResponse() as Promise<Reply>
}

function jsonOf(response: Response): Promise<unknown> {
  return response.json().catch(() => undefined)
}

function hasId(value: unknown): boolean {
  return isFields(value) && typeof value.id === 'string' && value.id !== ''
}
