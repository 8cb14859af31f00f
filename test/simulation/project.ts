import type { Setup } from './scenario.ts'

/** Nothing listens here: the sandbox is called in this process. */
export const ENDPOINT = 'http://127.0.0.1:9'
export const OVERLAP_MINUTES = 10
export const REPOSITORY = 'https://github.com/example/app'

interface ResourceModel {
  kind: string
  /** Where the Claude stand-in keeps it. */
  collection?: string
  needs?: string[]
  secret?: 'token' | 'oauth'
  spec?(declared: Declared): object
}

/** What an edit can change of a resource: a note, and a part that cannot change in place. */
export interface Declared {
  note: string
  url: string
}

const inVault = (auth: object) => ({ vault_id: { ref: 'team' }, auth })
const token = { secret: 'token' }

export const RESOURCES: Record<string, ResourceModel> = {
  helper: { kind: 'claude.agent', collection: 'agents', spec: () => ({ model: 'claude-opus-4-7' }) },
  watched: { kind: 'claude.agent', collection: 'agents', spec: () => ({ model: 'claude-opus-4-7' }) },
  box: { kind: 'claude.environment', collection: 'environments' },
  notes: { kind: 'claude.memory_store', collection: 'memory_stores' },
  team: { kind: 'claude.vault', collection: 'vaults' },
  bearer: {
    kind: 'claude.credential',
    collection: 'credentials',
    needs: ['team'],
    secret: 'token',
    spec: ({ url }) => inVault({ type: 'static_bearer', mcp_server_url: url, token }),
  },
  variable: {
    kind: 'claude.credential',
    collection: 'credentials',
    needs: ['team'],
    secret: 'token',
    spec: () =>
      inVault({
        type: 'environment_variable',
        secret_name: 'API_TOKEN',
        secret_value: token,
        networking: { type: 'limited', allowed_hosts: ['api.example.com'] },
      }),
  },
  grant: {
    kind: 'claude.credential',
    collection: 'credentials',
    needs: ['team'],
    secret: 'oauth',
    spec: () =>
      inVault({
        type: 'mcp_oauth',
        mcp_server_url: 'https://oauth.example.com/mcp',
        access_token: { secret: 'oauth', key: 'access' },
        refresh: {
          client_id: 'client',
          refresh_token: { secret: 'oauth', key: 'refresh' },
          token_endpoint: 'https://oauth.example.com/token',
          token_endpoint_auth: { type: 'none' },
        },
      }),
  },
  nightly: {
    kind: 'claude.deployment',
    collection: 'deployments',
    needs: ['helper', 'box'],
    secret: 'token',
    spec: () => ({
      agent: { ref: 'helper' },
      environment_id: { ref: 'box' },
      initial_events: [{ type: 'user.message', content: [{ type: 'text', text: 'Go' }] }],
      resources: [{ type: 'github_repository', url: REPOSITORY, authorization_token: token }],
    }),
  },
  sealed: { kind: 'pistra.secret', secret: 'token', spec: () => ({ value: token }) },
  route: {
    kind: 'pistra.object',
    spec: ({ note }) => ({ source: 'driftwarden', collection: 'credentials', body: { description: note } }),
  },
}

const ISSUERS = {
  random: { type: 'random' },
  http: { type: 'http', url: `${ENDPOINT}/issuer`, key: { secret: 'issuer-key' } },
  oauth2: {
    type: 'oauth2',
    token_url: `${ENDPOINT}/oauth/token`,
    revocation_url: `${ENDPOINT}/oauth/revoke`,
    client_id: 'sandbox-dummy-client',
    client_secret: { secret: 'client-secret' },
  },
}

/** The declarations as the team has them, and the plain facts about them that the checks need. */
export class Project {
  readonly declared = new Map<string, Declared>()
  /** The one secret of this project, if it has one. */
  readonly secret?: 'token' | 'oauth'
  readonly source?: Setup['source']
  version = 1

  constructor(readonly setup: Setup) {
    for (const name of setup.resources) this.declare(name)
    this.secret = setup.resources.map((name) => RESOURCES[name].secret).find(Boolean)
    this.source = this.secret && (this.secret === 'oauth' ? 'supplied' : setup.source)
  }

  declare(name: string) {
    for (const needed of RESOURCES[name].needs ?? []) this.declare(needed)
    if (!this.declared.has(name)) this.declared.set(name, { note: 'first', url: 'https://mcp.example.com/first' })
  }

  undeclare(name: string) {
    this.declared.delete(name)
    for (const other of this.declared.keys()) if (RESOURCES[other].needs?.includes(name)) this.undeclare(other)
  }

  modeOf(name: string) {
    const { mode, resources } = this.setup
    if (name === 'watched') return 'observe'
    return mode === 'mixed' ? (resources.indexOf(name) % 2 === 0 ? 'auto' : 'manual') : mode
  }

  addressOf(name: string) {
    return `${RESOURCES[name].collection ? 'prod' : 'gateway'}/${RESOURCES[name].kind}/${name}`
  }

  config() {
    const target = (platform: string) => ({ platform, endpoint: ENDPOINT, token: { secret: platform } })
    const targets = Object.fromEntries(
      this.setup.resources.map((name) =>
        RESOURCES[name].collection ? ['prod', target('claude')] : ['gateway', target('pistra')],
      ),
    )
    if (this.source === 'halos') targets.fleet = target('halos')
    const ops = { type: 'webhook', url: `${ENDPOINT}/sink/ops`, key: { secret: 'hook' }, min_severity: 'low' }
    return { targets, alerts: { ops } }
  }

  documents() {
    const { prune, recreate } = this.setup
    const resources = [...this.declared].map(([name, declared]) => {
      const { kind, collection, spec } = RESOURCES[name]
      const metadata = collection && { note: declared.note }
      return {
        kind,
        name,
        policy: { mode: this.modeOf(name), prune, recreate },
        spec: { ...spec?.(declared), metadata },
      }
    })
    return this.secret ? [...resources, this.#secretDocument()] : resources
  }

  #secretDocument() {
    const { secret: name, source, version } = this
    const policy = { mode: this.setup.mode === 'manual' ? 'manual' : 'auto' }
    const canVerify = this.setup.verify && (source === 'oauth2' || source === 'halos')
    const spec = {
      version,
      overlap: `${OVERLAP_MINUTES}m`,
      verify: canVerify ? { url: `${ENDPOINT}/verify` } : undefined,
    }
    if (source === 'halos') return { kind: 'halos.token', name, policy, spec: { ...spec, role: 'viewer', ttl: '48h' } }
    const issuer = ISSUERS[source]
    return { kind: 'secret', name, policy, spec: { ...spec, issuer, every: issuer && '24h' } }
  }
}
