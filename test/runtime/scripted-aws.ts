import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { clientSettings } from '../support/moto.ts'

export interface Reply {
  status?: number
  headers?: Record<string, string>
  body?: string | object
}

export const refusal = (type: string): Reply => ({ status: 400, body: { __type: type, message: 'Refused.' } })
export const s3Error = (status: number, code: string): Reply => ({
  status,
  body: `<Error><Code>${code}</Code><Message>Refused.</Message></Error>`,
})

/** Answers the real SDK with these replies in turn, for what moto never does or gets wrong. */
export async function scriptedAws(...replies: Reply[]) {
  const calls: Record<string, unknown>[] = []
  const server = createServer(async (request, response) => {
    const operation = request.headers['x-amz-target']?.toString().split('.')[1]
    const sent = await text(request)
    calls.push(operation ? { operation, ...JSON.parse(sent) } : { operation: request.method, url: request.url })
    const { status = 200, headers, body = '' } = replies.shift() ?? refusal('NotInTheScript')
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close().closeAllConnections()
  })
  return { calls, client: clientSettings(`http://127.0.0.1:${(server.address() as AddressInfo).port}`) }
}
