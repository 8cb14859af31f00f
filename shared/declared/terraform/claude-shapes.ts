import { type Fields, isFields } from '../../core/data.ts'
import { json, list, object, oneOf, type Part, pick, type Read, type Translation, within } from './attributes.ts'

// The parts of Claude's API that several providers write alike, less every field that holds a secret.

/** A refresh brings in the marker of a resource that Driftwarden once wrote. */
export const metadata = within(({ driftwarden: _marker, ...pairs }) => pairs)

export const permissionPolicy = oneOf({ always_allow: [], always_ask: [], auto: [] })

export const userLocation = oneOf({ approximate: ['city', 'country', 'region', 'timezone'] })

/** `tool` reads one entry of a filter's list of tools. */
export function urlSources(tool: Read): Read {
  const tools = [{ tools: list(tool) }]
  const filter = oneOf({ all: [], none: [], only: tools, except: tools })
  return object({ client_tool_results: filter, server_tool_results: filter, user_input: oneOf({ all: [], none: [] }) })
}

const objectSchema = within((schema) => ({ ...schema, type: schema.type ?? 'object' }))

/** As JSON text, or as an object. Providers supply the `type`, and the whole schema of a tool with no parameters. */
export const inputSchema: Read = (value) => (typeof value === 'string' ? json(objectSchema) : objectSchema)(value ?? {})

export const mcpServers = list(oneOf({ url: ['name', 'url'] }))

export const skills = list(oneOf({ anthropic: ['skill_id', 'version'], custom: ['skill_id', 'version'] }))

export const executionIdentity = oneOf({ service_account: [], aws_role: ['role_arn'] })

const rosterEntry = oneOf({ agent: ['id', 'version'], self: [], advisor: ['model'] })

/** The API returns `self` as a reference to the agent's own id, and so a state may hold that. */
export function roster(ownId: unknown): Read {
  return list((value) => {
    const entry = rosterEntry(value)
    return isFields(entry) && entry.id === ownId ? { type: 'self' } : entry
  })
}

export const cloudConfig: Part[] = [
  {
    networking: oneOf({ unrestricted: [], limited: ['allowed_hosts', 'allow_mcp_servers', 'allow_package_managers'] }),
    packages: object('apt', 'cargo', 'gem', 'go', 'npm', 'pip'),
  },
]

const file = ['file_id']
const source = oneOf({ base64: ['media_type', 'data'], text: ['media_type', 'data'], url: ['url'], file })

export const initialEvents = list(
  oneOf({
    'user.message': [
      {
        content: list(
          oneOf({ text: ['text'], image: [{ source }], document: [{ source }, 'title', 'context'], redacted: [] }),
        ),
      },
    ],
    'system.message': [{ content: list(oneOf({ text: ['text'] })) }],
    'user.define_outcome': ['description', { rubric: oneOf({ text: ['content'], file }) }, 'max_iterations'],
  }),
)

export const resources = list(
  oneOf({
    github_repository: ['url', { checkout: oneOf({ branch: ['name'], commit: ['sha'] }) }, 'mount_path'],
    file: ['file_id', 'mount_path'],
    memory_store: ['memory_store_id', 'access', 'instructions'],
  }),
)

export const schedule = oneOf({ cron: ['expression', 'timezone'] })

export const budget = oneOf({ limit: [{ max_list_cost: object('amount', 'currency') }] })

export const refresh = object('client_id', 'token_endpoint', 'scope', 'resource', {
  token_endpoint_auth: oneOf({ none: [], client_secret_basic: [], client_secret_post: [] }),
})

/** A credential's. The list is required, though it may be empty. */
export const credentialNetworking = oneOf({ unrestricted: [], limited: [{ allowed_hosts: (hosts) => hosts ?? [] }] })

export function vault(from: Fields): Translation {
  return { spec: pick(from, 'display_name', { metadata }) }
}

export function memoryStore(from: Fields): Translation {
  return { spec: pick(from, 'name', 'description', { metadata }) }
}

/** Left unset, a skill's or a credential's name is the platform's pick, and not the name of its declaration. */
export function unlessNamed(displayName: unknown): string[] {
  return displayName ? [] : ['display_name']
}

/** The paths of the built-in web tools' settings, each with an attribute that a provider has if it can set that. */
export const WEB_TOOL_SETTINGS = {
  'tools[web_fetch].*_domains': 'allowed_domains',
  'tools[web_fetch].max_content_tokens': 'max_content_tokens',
  'tools[web_fetch].url_sources': 'url_sources',
  'tools[web_search].*_domains': 'allowed_domains',
  'tools[web_search].user_location': 'user_location',
}

export function policyOfCustomTool({ name }: Fields): string {
  return `tools[${name}].permission_policy`
}
