import { awsConnection } from './aws-requests.ts'
import { messageOf, UserError } from './errors.ts'
import type { Secret } from './secret.ts'

const BODY = 'Action=GetCallerIdentity&Version=2011-06-15'

/**
 * The fields of Vault's AWS login: a `GetCallerIdentity` call, signed as this process and never sent. Vault sends it,
 * to learn who we are. Whoever holds it can log in as us for 15 minutes, so only the administrator says where it goes.
 */
export async function signedIdentity(
  { region, server_id }: { region?: string; server_id?: string },
  protect: (value: string) => Secret,
): Promise<Record<string, string | Secret>> {
  const [{ STSClient }, { SignatureV4 }] = await Promise.all([
    import('@aws-sdk/client-sts'),
    import('@smithy/signature-v4'),
  ])
  const hostname = region ? `sts.${region}.amazonaws.com` : 'sts.amazonaws.com'
  const signing = { service: 'sts', region: region ?? 'us-east-1' }
  const { config } = new STSClient({ region: signing.region, ...awsConnection() })
  const credentials = await config.credentials().catch((error: unknown) => {
    throw new UserError(`Vault's AWS login needs AWS credentials: ${messageOf(error)}`)
  })
  const { headers } = await new SignatureV4({ ...signing, credentials, sha256: config.sha256 }).sign({
    method: 'POST',
    protocol: 'https:',
    hostname,
    path: '/',
    body: BODY,
    headers: {
      host: hostname,
      'content-type': 'application/x-www-form-urlencoded; charset=utf-8',
      ...(server_id && { 'x-vault-aws-iam-server-id': server_id }),
    },
  })
  const base64 = (text: string): string => Buffer.from(text).toString('base64')
  return {
    iam_http_request_method: 'POST',
    iam_request_url: base64(`https://${hostname}/`),
    iam_request_body: base64(BODY),
    iam_request_headers: protect(base64(JSON.stringify(headers))),
  }
}
