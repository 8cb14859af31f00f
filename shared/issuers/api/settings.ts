import * as z from 'zod'
import { isFields } from '../../core/data.ts'
import { duration, MINUTE, toMilliseconds } from '../../core/duration.ts'
import { endpoint } from '../../core/http.ts'
import { jsonPointer } from '../../core/json-pointer.ts'
import { secretRef } from '../../core/placeholder.ts'

/** What `{ insert: WORD }` may stand for in the body of an `issue` call. A `revoke` call has `id`. */
const OF_EXPIRY = ['ttl_seconds', 'expiry_time', 'expiry_date']
const OF_ISSUE = ['name', ...OF_EXPIRY]

const headerName = z.string().regex(/^[\w-]+$/, 'write the name of a header, such as X-Api-Key')
const headerText = z.string().regex(/^[ -~]*$/, 'use ASCII characters, on one line')
const path = z.string().regex(/^\/[^\s#]*$/, 'write a path that starts with /, with no spaces')
const body = z.record(z.string(), z.unknown()).optional()

export const ttl = duration.refine((text) => toMilliseconds(text) >= MINUTE, 'use 1m or more')

const auth = z.union([
  z.strictObject({
    token: secretRef,
    header: headerName.optional().describe('The header that carries it; Authorization by default.'),
    prefix: headerText.optional().describe('Put before it; "Bearer " by default in Authorization.'),
  }),
  z.strictObject({
    username: z
      .string()
      .regex(/^[^:]+$/, 'Basic authentication allows no colon here')
      .describe('For Basic authentication.'),
    password: secretRef,
  }),
])

const issueCall = z.strictObject({
  method: z.enum(['POST', 'PUT']).optional().describe('POST by default.'),
  path,
  body: body.describe(`Sent as JSON. \`{ insert: WORD }\` stands for one of ${OF_ISSUE.join(', ')}.`),
  value: jsonPointer.describe('Where the reply has the new value.'),
  id: jsonPointer.optional().describe('Where it has the id to revoke it by.'),
  expiry: jsonPointer.optional().describe('Where it says when the value ends.'),
})

const parameter = z.string().min(1).describe('The query parameter that picks a page.')

const listCall = z.strictObject({
  path,
  items: jsonPointer.optional().describe('Where the reply has the list; all of it by default.'),
  id: jsonPointer.describe("Where an item has the key's id."),
  name: jsonPointer.describe("Where an item has the key's name."),
  live: z
    .record(jsonPointer, z.union([z.string(), z.number(), z.boolean(), z.null()]))
    .optional()
    .describe('Where revoked keys are listed too: the values that a live one has.'),
  pages: z
    .discriminatedUnion('type', [
      z.strictObject({ type: z.literal('number'), parameter, first: z.int().optional().describe('1 by default.') }),
      z.strictObject({ type: z.literal('offset'), parameter }),
      z.strictObject({
        type: z.literal('cursor'),
        parameter,
        next: jsonPointer.describe('Where the reply has the cursor of the next page.'),
      }),
    ])
    .optional(),
})

const revokeCall = z.strictObject({
  method: z.enum(['DELETE', 'POST', 'PUT', 'PATCH']).optional().describe('DELETE by default.'),
  path: path.describe("`{id}` stands for the key's id."),
  body: body.describe("Sent as JSON. `{ insert: id }` stands for the key's id, as text."),
})

const keys = z.strictObject({
  type: z.literal('api'),
  endpoint: endpoint().describe('What each path is added to.'),
  auth: auth.describe("The issuer's own credential."),
  headers: z
    .record(headerName, z.union([headerText, secretRef]))
    .optional()
    .describe('Sent with each call.'),
  ttl: ttl.optional().describe('How long a key is to last.'),
  issue: issueCall,
  list: listCall.optional().describe('Without it, a key whose reply was lost cannot be found.'),
  revoke: revokeCall.optional().describe('Without it, old keys are left to expire.'),
})

export type ApiSettings = Omit<z.infer<typeof keys>, 'type'>
export type IssueCall = z.infer<typeof issueCall>
export type ListCall = z.infer<typeof listCall>

export const apiSchema = keys.superRefine((settings, context) => {
  for (const [place, message] of faultsIn(settings))
    context.addIssue({ code: 'custom', path: place.split('.'), message })
})

function* faultsIn({ headers = {}, ttl, issue, list, revoke }: ApiSettings): Iterable<[string, string]> {
  const issued = insertsIn(issue.body)
  yield* bodyFaults('issue', issue.body, OF_ISSUE)
  yield* bodyFaults('revoke', revoke?.body, ['id'])
  if (!ttl && issued.some((word) => OF_EXPIRY.includes(word))) yield ['ttl', 'the body asks for an expiry: add this']
  if (list && !issued.includes('name'))
    yield ['issue.body', "put { insert: name } where the key's name goes, so that `list` can find a lost key"]
  if ((list || revoke) && issue.id === undefined) yield ['issue.id', 'a key is listed and revoked by its id: add this']
  if (issue.id === issue.value) yield ['issue.id', 'the id is kept in the ledger, so it cannot be the value']
  if (revoke && !revoke.path.includes('{id}') && !insertsIn(revoke.body).includes('id'))
    yield ['revoke', 'this must name one key: put {id} in the path, or { insert: id } in the body']

  const paths = { issue: issue.path, list: list?.path, revoke: revoke?.path.replaceAll('{id}', '') }
  for (const [call, path = ''] of Object.entries(paths)) {
    if (/[{}]/.test(path)) yield [`${call}.path`, 'nothing is filled into a path but {id}, in `revoke`']
  }
  for (const [name, value] of Object.entries(headers)) {
    if (name.toLowerCase() === 'authorization' && typeof value === 'string')
      yield [`headers.${name}`, 'a credential never stands in a declaration: use `auth`']
  }
}

function* bodyFaults(call: string, body: unknown, words: readonly string[]): Iterable<[string, string]> {
  if (insertsIn(body).some((word) => !words.includes(word)))
    yield [`${call}.body`, `{ insert } takes one of ${words.join(', ')} here`]
  if (partsOf(body).some((part) => secretRef.safeParse(part).success))
    yield [`${call}.body`, 'no secret is filled into a body: use `auth` or `headers`']
}

/** The word of an `{ insert: WORD }`. */
export function insertedBy(part: unknown): string | undefined {
  return isFields(part) && Object.keys(part).join() === 'insert' ? String(part.insert) : undefined
}

function insertsIn(body: unknown): string[] {
  return partsOf(body).flatMap((part) => insertedBy(part) ?? [])
}

function partsOf(value: unknown): unknown[] {
  return typeof value === 'object' && value !== null ? [value, ...Object.values(value).flatMap(partsOf)] : []
}
