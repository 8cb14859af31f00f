import * as z from 'zod'
import { endpoint } from '../../core/http.ts'
import { oauthClientSchema } from '../../core/oauth.ts'
import { credentialRef } from '../../core/placeholder.ts'
import { routesSchema } from './routes.ts'

const oauthSchema = oauthClientSchema.extend({ client_secret: credentialRef })
export type OAuthSettings = z.infer<typeof oauthSchema>

export const ONE_CREDENTIAL = 'give a Pistra target either token or oauth, not both'

export const settingsSchema = z
  .strictObject({
    endpoint: endpoint().describe("The URL of the gateway's admin listener."),
    token: credentialRef.optional().describe('A bearer token. A gateway on loopback may need none.'),
    oauth: oauthSchema.optional().describe('Client credentials, from which tokens are fetched and renewed.'),
    routes: routesSchema.optional().describe('Paths to use in place of the assumed ones.'),
  })
  .refine(({ token, oauth }) => !(token && oauth), { error: ONE_CREDENTIAL, path: ['oauth'] })
export type Settings = z.infer<typeof settingsSchema>
