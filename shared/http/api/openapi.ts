import * as z from 'zod'
import type { Fields } from '../../core/data.ts'
import { PROBLEM_TYPE, problemSchema } from '../problem.ts'
import { reportInput } from '../report.ts'
import { queuedSchema, scanBodySchema } from '../webhooks.ts'
import type { Operation } from './operation.ts'

export const API_ROOT = '/api/v1'

const PROBLEM = { $ref: '#/components/responses/Problem' }

const TEXT = { schema: { type: 'string' } }
const REPORT_FILE = { 'application/json': { schema: { type: 'object' } }, 'text/markdown': TEXT, 'text/csv': TEXT }

const SIGNATURE_HEADERS = ['webhook-id', 'webhook-timestamp'].map((name) => ({
  name,
  in: 'header',
  required: true,
  schema: { type: 'string' },
}))

export function openApiDocument(operations: readonly Operation[]): Fields {
  const target = { name: 'target', in: 'path', required: true, schema: { type: 'string' } }
  return {
    openapi: '3.1.0',
    info: { title: 'Driftwarden', version: '1' },
    security: [{ token: [] }],
    paths: {
      '/healthz': {
        get: {
          operationId: 'health',
          summary: 'Whether the process answers',
          security: [],
          responses: replies(200, z.object({ status: z.literal('ok') })),
        },
      },
      '/webhooks/scan': webhook('scanWebhook', 'Scan one target, or all, for a pipeline', scanBodySchema),
      '/webhooks/claude/{target}': webhook('claudeWebhook', 'Take an event from Claude', z.looseObject({}), target),
      [`${API_ROOT}/openapi.json`]: {
        get: { operationId: 'openapi', summary: 'This document', responses: replies(200, z.looseObject({})) },
      },
      [`${API_ROOT}/report`]: {
        get: {
          operationId: 'report',
          summary: 'The audit report, as a file',
          parameters: queryParameters(reportInput),
          responses: { 200: { description: 'OK', content: REPORT_FILE }, default: PROBLEM },
        },
      },
      ...Object.fromEntries(operations.map((one) => [`${API_ROOT}/${one.name}`, { [one.method]: describe(one) }])),
    },
    components: {
      securitySchemes: {
        token: { type: 'http', scheme: 'bearer', description: 'GET takes either role, and POST the write role.' },
        signature: { type: 'apiKey', in: 'header', name: 'webhook-signature', description: 'Standard Webhooks.' },
      },
      responses: {
        Problem: {
          description: 'Refused or failed',
          content: { [PROBLEM_TYPE]: { schema: jsonSchema(problemSchema) } },
        },
      },
    },
  }
}

function describe({ method, name, summary, status, input, output }: Operation): Fields {
  const takes = method === 'get' ? { parameters: queryParameters(input) } : { requestBody: requestBody(input) }
  return { operationId: name, summary, ...takes, responses: replies(status, output) }
}

function queryParameters({ shape }: Pick<z.ZodObject, 'shape'>): Fields[] {
  return Object.entries(shape).map(([name, field]) => ({ name, in: 'query', schema: jsonSchema(field) }))
}

function webhook(operationId: string, summary: string, body: z.ZodType, ...parameters: Fields[]): Fields {
  return {
    post: {
      operationId,
      summary,
      security: [{ signature: [] }],
      parameters: [...parameters, ...SIGNATURE_HEADERS],
      requestBody: requestBody(body),
      responses: replies(202, queuedSchema),
    },
  }
}

function requestBody(schema: z.ZodType): Fields {
  return { required: !schema.safeParse({}).success, content: json(schema) }
}

function replies(status: 200 | 202, schema: z.ZodType): Fields {
  return { [status]: { description: status === 202 ? 'Accepted' : 'OK', content: json(schema) }, default: PROBLEM }
}

function json(schema: z.ZodType): Fields {
  return { 'application/json': { schema: jsonSchema(schema) } }
}

/** As input, objects stay open unless they are strict, so that a reply may gain a field without breaking a client. */
function jsonSchema(schema: z.ZodType): Fields {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: 'input' })
  return rest
}
