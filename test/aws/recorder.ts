import { once } from 'node:events'
import { createServer, type IncomingMessage, request } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { allows, STACK, secretArn } from '../infra/template.ts'
import { ACCOUNT, REGION } from '../support/moto.ts'

const NEEDS_NO_PERMISSION = 'sts:GetCallerIdentity'
const DENIED_AS_JSON = '{"__type":"AccessDeniedException","message":"Denied."}'
const DENIED_AS_XML = '<Error><Code>AccessDenied</Code><Message>Denied.</Message></Error>'

export interface Call {
  /** The access key that signed it, which these tests set to the name of the function or person. */
  caller: string
  /** As IAM knows them. */
  action: string
  resource: string
  body: string
}

/** A loopback proxy in front of moto that notes every AWS call, and refuses those that the caller's policy does. */
export async function startRecorder(moto: string) {
  const calls: Call[] = []
  const refused: Call[] = []
  /** IAM statements by caller. One that has none may do anything. */
  const policies = new Map<string, object[]>()
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming)
    const call = describe(incoming, body.toString())
    calls.push(call)
    const statements = policies.get(call.caller)
    if (statements && call.action !== NEEDS_NO_PERMISSION && !allows(statements, call.action, call.resource)) {
      refused.push(call)
      response.writeHead(403).end(incoming.headers['x-amz-target'] ? DENIED_AS_JSON : DENIED_AS_XML)
      return
    }
    const { expect: _expect, ...headers } = incoming.headers
    const [reply] = await once(
      request(`${moto}${incoming.url}`, { method: incoming.method, headers }).end(body),
      'response',
    )
    reply.pipe(response.writeHead(reply.statusCode, reply.headers))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    calls,
    refused,
    policies,
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    stop: () => server.close().closeAllConnections(),
  }
}

function describe({ headers, method, url = '' }: IncomingMessage, body: string): Call {
  const [caller = '', , , service] = /Credential=([^,]+)/.exec(headers.authorization ?? '')?.[1]?.split('/') ?? []
  const call = (operation: string, resource = '*') => ({ caller, action: `${service}:${operation}`, resource, body })

  if (service === 's3') {
    const { pathname, searchParams } = new URL(url, 'http://s3')
    const arn = `arn:aws:s3:::${decodeURIComponent(pathname).replace(/^\/|\/$/g, '')}`
    return call(searchParams.has('list-type') ? 'ListBucket' : (searchParams.get('x-id') ?? `${method} ${url}`), arn)
  }

  const target = headers['x-amz-target']?.toString().split('.')[1]
  const input = target ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body))
  // IAM has no actions of its own for batches.
  const operation = (target ?? input.Action).replace(/Batch$/, '')
  const secret = input.SecretId ?? input.Name
  if (secret) return call(operation, secret.startsWith('arn:') ? secret : secretArn(secret))
  if (input.QueueUrl) return call(operation, `arn:aws:sqs:${REGION}:${ACCOUNT}:${input.QueueUrl.split('/').at(-1)}`)
  if (input.StackName) return call(operation, `arn:aws:cloudformation:${REGION}:${ACCOUNT}:stack/${STACK}/id`)
  return call(operation, input.TopicArn)
}
