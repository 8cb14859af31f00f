import { generateKeyPairSync } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import Provider from 'oidc-provider'
import { onTestFinished } from 'vitest'

export const CLIENT_SECRET = 'dummy-client_secret.0004 +/='

const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })

/** The package's own login page loads a font from elsewhere. */
const LOGIN_PAGE = `<!doctype html><title>Log in</title><link rel="icon" href="data:,">
<form method="post"><label>Login <input name="login"></label><button>Log in</button></form>`

/** The package's own store is shared by every provider in the process, and prints a warning. */
function memoryStore() {
  const entries = new Map()
  return {
    upsert: async (id, entry) => void entries.set(id, entry),
    find: async (id) => entries.get(id),
    findByUid: async (uid) => [...entries.values()].find((entry) => entry.uid === uid),
    consume: async (id) => void entries.set(id, { ...entries.get(id), consumed: true }),
    destroy: async (id) => void entries.delete(id),
    async revokeByGrantId(grantId) {
      for (const [id, entry] of entries) if (entry.grantId === grantId) entries.delete(id)
    },
  }
}

export interface ProviderOptions {
  redirectUri: string
  /** The claims of each login. A test may change them later. */
  accounts: Record<string, object>
  /** Otherwise they are only at the userinfo endpoint, as the standard has it. */
  claimsInIdToken?: boolean
  authMethod?: string
}

/** A real OpenID provider on loopback, until the test ends. It insists on PKCE, and asks for no password. */
export async function startIdentityProvider({ redirectUri, accounts, claimsInIdToken, authMethod }: ProviderOptions) {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const stop = () => server.close().closeAllConnections()
  onTestFinished(stop)
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: 'driftwarden',
        client_secret: CLIENT_SECRET,
        redirect_uris: [redirectUri],
        token_endpoint_auth_method: authMethod ?? 'client_secret_basic',
      },
    ],
    adapter: memoryStore,
    pkce: { required: () => true },
    claims: { email: ['email', 'email_verified'], profile: ['preferred_username', 'realm_access'], groups: ['groups'] },
    conformIdTokenClaims: !claimsInIdToken,
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    features: { devInteractions: { enabled: false } },
    clientBasedCORS: () => false,
    jwks: { keys: [privateKey.export({ format: 'jwk' })] },
    cookies: { keys: ['dummy-cookie-key'] },
    ttl: { AccessToken: 60, IdToken: 60, Grant: 600, Interaction: 600, Session: 600 },
  })

  async function logIn(request, response) {
    if (request.method === 'GET') return response.writeHead(200, { 'content-type': 'text/html' }).end(LOGIN_PAGE)
    const accountId = new URLSearchParams(await text(request)).get('login')
    if (!accounts[accountId]) {
      const denial = { error: 'access_denied', error_description: 'Not assigned to <this> application' }
      return provider.interactionFinished(request, response, denial)
    }
    const grant = new provider.Grant({ accountId, clientId: 'driftwarden' })
    grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope)
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    })
  }

  const paths: string[] = []
  const serve = provider.callback()
  server.on('request', (request, response) => {
    paths.push(request.url.split('?')[0])
    return (request.url.startsWith('/interaction/') ? logIn : serve)(request, response)
  })

  return {
    issuer,
    paths,
    stop,
    /** Does what a browser would at the provider, and resolves to the URL that it is sent back to. */
    async visit(start: string, login: string) {
      const cookies = new Map<string, string>()
      let url = start
      while (url.startsWith(issuer)) {
        const form = url.includes('/interaction/') && { method: 'POST', body: new URLSearchParams({ login }) }
        const headers = { cookie: [...cookies.values()].join('; ') }
        const reply = await fetch(url, { redirect: 'manual', headers, ...form })
        if (!reply.headers.has('location')) throw new Error(`the provider answered: ${await reply.text()}`)
        for (const cookie of reply.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0])
        url = new URL(reply.headers.get('location'), url).href
      }
      return url
    },
  }
}
