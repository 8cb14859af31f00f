import type { ZodType } from 'zod'
import { RemoteError } from '../core/errors.ts'
import { parseReply, refusePage } from '../core/http.ts'
import { valueAt } from '../core/json-pointer.ts'
import { jsonFields } from '../core/redactor.ts'

/** Where services put the reason for a refusal. */
const REASONS = [
  '/error',
  '/error_description',
  '/error/message',
  '/message',
  '/errors/0',
  '/errors/0/message',
  '/errors/0/detail',
]

export async function readIssued<T>(response: Response, schema: ZodType<T>, service: string): Promise<T> {
  if (!response.ok) throw await failure(response, service)
  return parseReply(response, schema, service)
}

export async function confirmRevoked(response: Response, service: string): Promise<undefined> {
  if (!response.ok) throw await failure(response, service)
  await refusePage(response, service)
}

/** Only a refusal's reason is quoted. Any other reply may hold a new value, which no redactor has seen yet. */
export async function failure(response: Response, service: string): Promise<RemoteError> {
  const { status } = response
  const body = status < 500 ? jsonFields(await response.text()) : undefined
  const reasons = REASONS.map((pointer) => valueAt(body, pointer)).filter((part) => typeof part === 'string' && part)
  return new RemoteError([`${service} answered ${status}`, ...reasons].join(': '), status)
}
