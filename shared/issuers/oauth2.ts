import * as z from 'zod'
import { SECOND } from '../core/duration.ts'
import { UserError } from '../core/errors.ts'
import { endpoint } from '../core/http.ts'
import { defineIssuer, type Issued, type IssuerContext, type Revoked } from '../core/issuer.ts'
import { type OAuthClient, oauthClient, oauthClientSchema, oauthErrorIn } from '../core/oauth.ts'
import { secretRef } from '../core/placeholder.ts'
import { Secret } from '../core/secret.ts'
import { confirmRevoked, readIssued } from './reply.ts'

const schema = z.strictObject({
  type: z.literal('oauth2'),
  ...oauthClientSchema.shape,
  client_secret: secretRef,
  revocation_url: endpoint({ query: true }).optional().describe('Without it, old tokens are left to expire.'),
})
type Settings = z.infer<typeof schema>

// Some servers send the lifetime as a string, or 0 for a token that has none.
const tokenReply = z.object({
  access_token: z.string().min(1),
  expires_in: z.coerce.number().min(0).max(1e11).nullish(),
})

export const oauth2 = defineIssuer({
  name: 'oauth2',
  summary: 'An access token from the OAuth 2 client credentials grant.',
  schema,
  needs: (settings) => [settings.client_secret],
  reach: ({ token_url, revocation_url }) => ({ urls: revocation_url ? [token_url, revocation_url] : [token_url] }),
  open(settings, context) {
    const { revocation_url: url } = settings
    return {
      issue: () => issue(settings, context),
      ...(url && { revoke: async ({ value }) => value && revoke(url, value, settings, context) }),
    }
  },
})

async function issue(settings: Settings, context: IssuerContext): Promise<Issued> {
  const client = await connect(settings, context)
  // Counted from before the request, so that the token never ends sooner than we think.
  const askedAt = context.clock.now().getTime()
  const response = await client.requestToken()
  await assertNoError(response, 'the token endpoint')
  const { access_token, expires_in } = await readIssued(response, tokenReply, 'the token endpoint')
  return { value: new Secret(access_token, expires_in ? new Date(askedAt + expires_in * SECOND) : undefined) }
}

async function revoke(url: string, token: Secret, settings: Settings, context: IssuerContext): Promise<Revoked> {
  const client = await connect(settings, context)
  const response = await client.requestRevocation(url, token)
  const error = await oauthErrorIn(response)
  if (error?.code === 'unsupported_token_type') return 'left_to_expire'
  await assertNoError(response, 'the revocation endpoint')
  return confirmRevoked(response, 'the revocation endpoint')
}

async function assertNoError(response: Response, service: string): Promise<void> {
  const error = response.ok && (await oauthErrorIn(response))
  if (error) throw new UserError(`${service} answered ${response.status}, but with the error ${error.text}`)
}

async function connect(settings: Settings, { secret, fetch }: IssuerContext): Promise<OAuthClient> {
  return oauthClient(settings, await secret(settings.client_secret), fetch)
}
