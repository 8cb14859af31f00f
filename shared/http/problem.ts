import { STATUS_CODES } from 'node:http'
import { HTTPException } from 'hono/http-exception'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import * as z from 'zod'
import { InvalidFiles, UserError } from '../core/errors.ts'
import { Overtaken } from '../usecases/commands/request.ts'
import type { RequestContext } from './context.ts'

/** RFC 9457. */
export const problemSchema = z.object({
  title: z.string(),
  status: z.int(),
  detail: z.string().describe('The cause, and what to do about it.'),
  trace: z.string().describe('The correlation id in the logs.'),
})
export type Problem = z.infer<typeof problemSchema> & { status: ContentfulStatusCode }

export const PROBLEM_TYPE = 'application/problem+json'

export function refusal(status: ContentfulStatusCode, message: string): HTTPException {
  return new HTTPException(status, { message })
}

/** What a caller may be told of an error. One that nobody foresaw goes to the log alone. */
export function problemOf(error: unknown, c: RequestContext): Problem {
  const { log, redactor, trace } = c.var.engine
  const status = statusOf(error)
  const cause = redactor.explain(error)
  if (status === 500) log.error({ trace, method: c.req.method, error: cause }, 'a request failed')
  const detail = status === 500 ? `the request failed: try again, or look for ${trace} in the logs` : cause
  return { title: STATUS_CODES[status] ?? 'Error', status, detail, trace }
}

export function answerWithProblem(error: unknown, c: RequestContext): Response {
  const problem = problemOf(error, c)
  return c.json(problem, problem.status, { 'content-type': PROBLEM_TYPE })
}

function statusOf(error: unknown): ContentfulStatusCode {
  if (error instanceof HTTPException) return error.status
  if (error instanceof Overtaken) return 409
  if (error instanceof InvalidFiles) return 503
  return error instanceof UserError ? 422 : 500
}
