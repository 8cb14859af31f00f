import { type AwsConnection, awsConnection } from '../../core/aws-requests.ts'
import { messageOf, RemoteError } from '../../core/errors.ts'

/** What a caller may set on every client. The SDK's own configuration supplies whatever is left out. */
export interface ClientSettings {
  region?: string
  endpoint?: string
  credentials?: { accessKeyId: string; secretAccessKey: string }
}

/** The settings of every client: its requests have time limits, and go through the environment's proxy. */
export function withTimeouts(settings: ClientSettings = {}): ClientSettings & AwsConnection {
  return { ...settings, ...awsConnection() }
}

export function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode
}

export function isNamed(error: unknown, name: string): boolean {
  return error instanceof Error && error.name === name
}

export function isThrottled(error: unknown): boolean {
  return isNamed(error, 'ThrottlingException')
}

/** Says what was being tried, which the SDK's errors do not. */
export function awsError(attempt: string, error: unknown): RemoteError {
  const code = error instanceof Error && error.name !== 'Error' ? `${error.name}: ` : ''
  // AWS answers a throttled call with 400, which would pass for a refusal that lasts.
  const status = isThrottled(error) ? 429 : statusOf(error)
  return new RemoteError(`Could not ${attempt}: ${code}${messageOf(error)}`, status)
}

/** For something outside the stack. If it is denied, the error names the deploy parameter that grants it. */
export function outsideError(attempt: string, error: unknown, parameter: string): RemoteError {
  const failure = awsError(attempt, error)
  if (!isNamed(error, 'AccessDeniedException')) return failure
  const advice = `On a stack, deploy with its ARN in the ${parameter} parameter, and that of a customer key in outsideKeys`
  return new RemoteError(`${failure.message.replace(/\.?$/, '.')} ${advice}`, failure.status)
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size))
}
