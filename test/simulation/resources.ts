export const REPOSITORY = 'https://github.com/example/app'

interface ResourceModel {
  kind: string
  /** Where the Claude stand-in keeps it. */
  collection?: string
  needs?: string[]
  secret?: 'token' | 'oauth'
  spec?(declared: Declared, names: Names): object
}

/** What an edit can change of a resource: a note, and a part that cannot change in place. */
export interface Declared {
  note: string
  url: string
}

/** How a spec names the secret and other resources, which may have been renamed. */
interface Names {
  secret: string
  ref(name: string): { ref: string }
}

const model = 'claude-opus-4-7'

export const RESOURCES: Record<string, ResourceModel> = {
  helper: { kind: 'claude.agent', collection: 'agents', spec: () => ({ model }) },
  watched: { kind: 'claude.agent', collection: 'agents', spec: () => ({ model }) },
  // As `import` leaves a skill: its files are someone else's to upload.
  guide: { kind: 'claude.skill', collection: 'skills' },
  reader: {
    kind: 'claude.agent',
    collection: 'agents',
    needs: ['guide'],
    spec: (_, { ref }) => ({ model, skills: [{ type: 'custom', skill_id: ref('guide') }] }),
  },
  box: { kind: 'claude.environment', collection: 'environments' },
  notes: { kind: 'claude.memory_store', collection: 'memory_stores' },
  team: { kind: 'claude.vault', collection: 'vaults' },
  bearer: {
    kind: 'claude.credential',
    collection: 'credentials',
    needs: ['team'],
    secret: 'token',
    spec: ({ url }, { ref, secret }) => ({
      vault_id: ref('team'),
      auth: { type: 'static_bearer', mcp_server_url: url, token: { secret } },
    }),
  },
  variable: {
    kind: 'claude.credential',
    collection: 'credentials',
    needs: ['team'],
    secret: 'token',
    spec: (_, { ref, secret }) => ({
      vault_id: ref('team'),
      auth: {
        type: 'environment_variable',
        secret_name: 'API_TOKEN',
        secret_value: { secret },
        networking: { type: 'limited', allowed_hosts: ['api.example.com'] },
      },
    }),
  },
  grant: {
    kind: 'claude.credential',
    collection: 'credentials',
    needs: ['team'],
    secret: 'oauth',
    spec: (_, { ref, secret }) => ({
      vault_id: ref('team'),
      auth: {
        type: 'mcp_oauth',
        mcp_server_url: 'https://oauth.example.com/mcp',
        access_token: { secret, key: 'access' },
        refresh: {
          client_id: 'client',
          refresh_token: { secret, key: 'refresh' },
          token_endpoint: 'https://oauth.example.com/token',
          token_endpoint_auth: { type: 'none' },
        },
      },
    }),
  },
  nightly: {
    kind: 'claude.deployment',
    collection: 'deployments',
    needs: ['helper', 'box'],
    secret: 'token',
    spec: (_, { ref, secret }) => ({
      agent: ref('helper'),
      environment_id: ref('box'),
      initial_events: [{ type: 'user.message', content: [{ type: 'text', text: 'Go' }] }],
      resources: [{ type: 'github_repository', url: REPOSITORY, authorization_token: { secret } }],
    }),
  },
  sealed: { kind: 'pistra.secret', secret: 'token', spec: (_, { secret }) => ({ value: { secret } }) },
  route: {
    kind: 'pistra.object',
    spec: ({ note }) => ({ source: 'driftwarden', collection: 'credentials', body: { description: note } }),
  },
}
