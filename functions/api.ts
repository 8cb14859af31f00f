import { type APIGatewayProxyResult, handle, type LambdaEvent } from 'hono/aws-lambda'
import { createApp } from '../shared/http/app.ts'
import { createHost } from '../shared/wiring/lambda/host.ts'

const { engine, log, count } = createHost('api')
const serve = handle(createApp({ engine: (actor, trace) => engine({ actor, trace, log }), secure: true }))

export async function handler(event: LambdaEvent): Promise<APIGatewayProxyResult> {
  const response = await serve(event)
  count('Requests')
  if (response.statusCode === 500) count('Failures')
  return response
}
