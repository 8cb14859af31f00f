import * as z from 'zod'
import { isFields } from '../../core/data.ts'
import { RemoteError } from '../../core/errors.ts'

/** A call of the SDK. Its own parsing is skipped, since that reads a maintenance page as an empty list. */
export type Call<T> = Promise<T> & { asResponse(): Promise<Response> }

export interface Page<Item> {
  data: Item[]
  next_page: string | null
}

/** The API's own word that there is no such thing, as against a 404 from something on the way. */
class NotFound extends RemoteError {}

const errorBody = z.object({ error: z.object({ type: z.string(), message: z.string() }) })

export async function failureOf(response: Response): Promise<RemoteError> {
  const { status } = response
  const error = errorBody.safeParse(await jsonOf(response)).data?.error
  if (!error) return new RemoteError(`Claude answered ${status}, but not with an error of its API`, status)
  const advice = status === 401 || status === 403 ? " (check the target's token and workspace_id)" : ''
  const Failure = status === 404 && error.type === 'not_found_error' ? NotFound : RemoteError
  return new Failure(`Claude answered ${status}: ${error.message}${advice}`, status)
}

export async function one<Item>(call: Call<Item>): Promise<Item> {
  const body = await jsonOf(await call.asResponse())
  if (!hasId(body)) throw shapeless()
  return body as Item
}

export async function page<Item>(call: Call<Page<Item>>): Promise<Page<Item>> {
  const body = await jsonOf(await call.asResponse())
  if (!isFields(body) || !Array.isArray(body.data) || !body.data.every(hasId)) throw shapeless()
  const next = body.next_page || null
  if (next === null ? body.has_more : typeof next !== 'string') throw shapeless()
  return { data: body.data, next_page: next as string | null }
}

export async function unlessNotFound<T>(result: Promise<T>): Promise<T | undefined> {
  try {
    return await result
  } catch (error) {
    if (error instanceof NotFound) return undefined
    throw error
  }
}

/** It has no status: a write that was answered so may have been carried out. */
export function shapeless(): RemoteError {
  return new RemoteError("Claude answered, but not with the JSON expected: check the target's endpoint, or try later")
}

function jsonOf(response: Response): Promise<unknown> {
  return response.json().catch(() => undefined)
}

function hasId(value: unknown): boolean {
  return isFields(value) && typeof value.id === 'string' && value.id !== ''
}
