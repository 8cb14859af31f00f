import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import * as z from 'zod'
import { awsConnection } from '../../core/aws-requests.ts'
import { messageOf, RemoteError, UserError } from '../../core/errors.ts'
import { endpoint, parseReply } from '../../core/http.ts'
import type { Connection } from '../../core/platform.ts'

const AUDIENCE = 'https://api.anthropic.com'

const id = z.string().regex(/^[\w-]+$/, 'write the id as the Claude Console shows it')
const rule = z.strictObject({ federation_rule_id: id.describe('The rule that trusts this identity.') })

/** A rule trusts one issuer, so each place that Driftwarden runs in has its own. */
export const federationSchema = z
  .strictObject({
    organization_id: id,
    service_account_id: id,
    github_actions: rule.optional().describe('For a job with `id-token: write`.'),
    token_file: rule
      .extend({ path: z.string().min(1).describe('An OIDC token, which is read anew for each exchange.') })
      .optional()
      .describe('For a host that keeps a token in a file, as Kubernetes does.'),
    aws: rule.optional().describe("For a stack's functions, and anything else with AWS credentials."),
  })
  .refine(
    (one) => one.github_actions ?? one.token_file ?? one.aws,
    'give one or more of aws, github_actions and token_file',
  )
export type Federation = z.infer<typeof federationSchema>

export interface Identity {
  source: 'github_actions' | 'token_file' | 'aws'
  federation_rule_id: string
  /** A new OIDC token each time, since one may work only once. */
  token(): Promise<string>
}

/** The first of the target's identities that this process has. It sends nothing. */
export function chooseIdentity({ github_actions, token_file, aws }: Federation, connection: Connection): Identity {
  const [url, key] = ['URL', 'TOKEN'].map((name) => connection.variable(`ACTIONS_ID_TOKEN_REQUEST_${name}`)?.reveal())
  if (github_actions && url && key)
    return { source: 'github_actions', ...github_actions, token: () => fromGithub(url, key, connection) }
  if (token_file && existsSync(token_file.path))
    return { source: 'token_file', ...token_file, token: () => fromFile(token_file.path) }
  if (aws) return { source: 'aws', ...aws, token: fromAws }
  const lacking = [
    github_actions && 'this is not a GitHub Actions job with `id-token: write`',
    token_file && `there is no file ${token_file.path}`,
  ]
  throw new UserError(`federation has no identity here: ${lacking.filter(Boolean).join(', and ')}`)
}

async function fromGithub(address: string, key: string, { fetch }: Connection): Promise<string> {
  if (!endpoint({ query: true }).safeParse(address).success)
    throw new UserError('ACTIONS_ID_TOKEN_REQUEST_URL is not an https URL')
  const url = new URL(address)
  url.searchParams.set('audience', AUDIENCE)
  const response = await fetch(url, { headers: { authorization: `Bearer ${key}` } })
  if (!response.ok)
    throw new RemoteError(`GitHub answered ${response.status} to the request for an OIDC token`, response.status)
  return (await parseReply(response, z.object({ value: z.string().min(1) }), 'GitHub')).value
}

async function fromFile(path: string): Promise<string> {
  const text = await readFile(path, 'utf8').catch((error: unknown) => {
    throw new UserError(`the token file could not be read: ${messageOf(error)}`)
  })
  // A mistaken path must not send some other secret away.
  if (!/^eyJ[\w-]+\.[\w-]+\.[\w-]+$/.test(text.trim())) throw new UserError(`${path} does not hold an OIDC token`)
  return text.trim()
}

async function fromAws(): Promise<string> {
  const { GetWebIdentityTokenCommand, STSClient } = await import('@aws-sdk/client-sts')
  const command = new GetWebIdentityTokenCommand({ Audience: [AUDIENCE], SigningAlgorithm: 'RS256' })
  const { WebIdentityToken = '' } = await new STSClient(awsConnection()).send(command).catch((error: Error) => {
    const advice = error.name.startsWith('OutboundWebIdentityFederationDisabled')
      ? '. Run `aws iam enable-outbound-web-identity-federation`'
      : error.name.startsWith('AccessDenied')
        ? '. Allow it `sts:GetWebIdentityToken`, which a stack has with `federation=true`'
        : ''
    const message = `AWS gave no identity token: ${messageOf(error).replace(/\.$/, '')}${advice}`
    throw advice ? new UserError(message) : new RemoteError(message)
  })
  return WebIdentityToken
}
