import * as z from 'zod'
import { UserError } from '../core/errors.ts'
import { endpoint } from '../core/http.ts'
import { defineIssuer, type IssuerContext } from '../core/issuer.ts'
import { secretRef } from '../core/placeholder.ts'
import { Secret } from '../core/secret.ts'
import { confirmRevoked, readIssued } from './reply.ts'

const API = 'https://api.github.com'

// GitHub may read an empty list or map as no limit at all.
const NOT_EMPTY = 'name at least one, or leave this out to get all that the installation has'

const schema = z.strictObject({
  type: z.literal('github_app'),
  app_id: z.union([z.int().positive(), z.string().regex(/^[\w.-]+$/)]).describe("The app's id, or its client id."),
  installation_id: z.union([z.int().positive(), z.string().regex(/^\d+$/)]),
  private_key: secretRef.describe('The .pem file that GitHub hands out.'),
  repositories: z
    .array(z.string().regex(/^[\w.-]+$/, "write the repository's name alone, without its owner"))
    .min(1, NOT_EMPTY)
    .max(500)
    .optional(),
  permissions: z
    .record(z.string(), z.enum(['read', 'write', 'admin']))
    .refine((permissions) => Object.keys(permissions).length > 0, NOT_EMPTY)
    .optional(),
  endpoint: endpoint().optional().describe('For GitHub Enterprise Server: https://HOST/api/v3.'),
})
type Settings = z.infer<typeof schema>

const tokenReply = z.object({ token: z.string().min(1), expires_at: z.iso.datetime({ offset: true }) })

export const githubApp = defineIssuer({
  name: 'github_app',
  summary: "A GitHub App's installation token, which lasts an hour.",
  schema,
  needs: (settings) => [settings.private_key],
  reach: ({ endpoint = API }) => ({ urls: [endpoint] }),
  open(settings, context) {
    const { installation_id, repositories, permissions } = settings
    const api = (settings.endpoint ?? API).replace(/\/$/, '')
    return {
      async issue() {
        const response = await context.fetch(`${api}/app/installations/${installation_id}/access_tokens`, {
          method: 'POST',
          headers: { ...headersFor(await appToken(settings, context)), 'content-type': 'application/json' },
          body: JSON.stringify({ repositories, permissions }),
        })
        const { token, expires_at } = await readIssued(response, tokenReply, 'GitHub')
        return { value: new Secret(token, new Date(expires_at)) }
      },
      async check() {
        const headers = headersFor(await appToken(settings, context))
        const response = await context.fetch(`${api}/app/installations/${installation_id}`, { headers })
        await readIssued(response, z.object({ id: z.number() }), 'GitHub')
        return 'GitHub takes the key, and knows the installation'
      },
      async revoke({ value }): Promise<undefined> {
        if (!value) return
        const response = await context.fetch(`${api}/installation/token`, {
          method: 'DELETE',
          headers: headersFor(value),
        })
        // A token revokes itself, so one that is refused is dead already.
        if (response.status !== 401) await confirmRevoked(response, 'GitHub')
      },
    }
  },
})

function headersFor(token: Secret): Record<string, string> {
  return {
    authorization: `Bearer ${token.reveal()}`,
    accept: 'application/vnd.github+json',
    'user-agent': 'driftwarden',
  }
}

async function appToken({ app_id, private_key }: Settings, context: IssuerContext): Promise<Secret> {
  const { default: sign } = await import('universal-github-app-jwt')
  const privateKey = (await context.secret(private_key)).reveal().trim()
  try {
    return new Secret((await sign({ id: app_id, privateKey })).token)
  } catch {
    const name = private_key.secret
    throw new UserError(
      `the secret ${name} is not an RSA private key: store the app's whole .pem file with \`driftwarden secret set ${name} < FILE\``,
    )
  }
}
