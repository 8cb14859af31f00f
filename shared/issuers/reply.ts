import type { ZodType } from 'zod'
import { RemoteError } from '../core/errors.ts'
import { parseReply, refusePage } from '../core/http.ts'
import { jsonFields } from '../core/redactor.ts'

export async function readIssued<T>(response: Response, schema: ZodType<T>, service: string): Promise<T> {
  if (!response.ok) throw await failure(response, service)
  return parseReply(response, schema, service)
}

export async function confirmRevoked(response: Response, service: string): Promise<void> {
  if (!response.ok) throw await failure(response, service)
  await refusePage(response, service)
}

/** Only a refusal's reason is quoted. Any other reply may hold a new value, which no redactor has seen yet. */
async function failure(response: Response, service: string): Promise<RemoteError> {
  const { status } = response
  const body = status < 500 ? jsonFields(await response.text()) : undefined
  const reasons = [body?.error, body?.error_description, body?.message].filter((part) => typeof part === 'string')
  return new RemoteError([`${service} answered ${status}`, ...reasons].join(': '), status)
}
