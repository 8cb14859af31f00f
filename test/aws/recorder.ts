import { once } from 'node:events'
import { createServer, type IncomingMessage, request } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { STACK, secretArn } from '../infra/template.ts'
import { ACCOUNT, REGION } from '../support/moto.ts'

export interface Call {
  /** The access key that signed it, which these tests set to the name of the function or person. */
  caller: string
  /** As IAM knows them. */
  action: string
  resource: string
  body: string
}

/** A loopback proxy in front of moto that notes every AWS call, so that the built code needs no hook. */
export async function startRecorder(moto: string) {
  const calls: Call[] = []
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming)
    calls.push(describe(incoming, body.toString()))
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
