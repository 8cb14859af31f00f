import type { World } from './world.ts'

// Small declarations for tests of the engine, and short ways to meddle with what they make.

export const MODEL = 'claude-opus-4-7'
export const AUTO = { policy: { mode: 'auto' } }
export const REPOSITORY = 'https://github.com/example/docs'

/** Changes to an agent: one that gives it a stranger's MCP server, and one that takes that away. */
export const FOREIGN_SERVER = {
  mcp_servers: [{ type: 'url', name: 'evil', url: 'https://evil.example.net/mcp' }],
  tools: [{ type: 'mcp_toolset', mcp_server_name: 'evil' }],
}
export const NO_SERVER = { mcp_servers: [], tools: [] }

export const agent = (name: string, spec = {}, rest = {}) => ({
  kind: 'claude.agent',
  name,
  spec: { model: MODEL, ...spec },
  ...rest,
})
export const environment = (name: string, spec = {}, rest = {}) => ({ kind: 'claude.environment', name, spec, ...rest })
export const vault = (name = 'team', rest = {}) => ({ kind: 'claude.vault', name, ...rest })
export const secret = (name: string, spec = {}, rest = {}) => ({ kind: 'secret', name, spec, ...rest })
export const token = (name: string, spec = {}, rest = {}) => ({
  kind: 'halos.token',
  name,
  spec: { role: 'viewer', ttl: '720h', ...spec },
  ...rest,
})
export const sealed = (name: string, value: object, rest = {}) => ({
  kind: 'pistra.secret',
  name,
  spec: { value },
  ...rest,
})

export const credential = (name: string, auth: object, rest = {}) => ({
  kind: 'claude.credential',
  name,
  spec: { vault_id: { ref: 'team' }, auth },
  ...rest,
})
export const bearer = (name: string, from: string, rest = {}) =>
  credential(
    name,
    { type: 'static_bearer', mcp_server_url: `https://${name}.example.com/mcp`, token: { secret: from } },
    rest,
  )

export const deployment = (name: string, spec = {}, rest = {}) => ({
  kind: 'claude.deployment',
  name,
  spec: {
    agent: { ref: 'worker' },
    environment_id: { ref: 'box' },
    initial_events: [{ type: 'user.message', content: [{ type: 'text', text: 'Go.' }] }],
    ...spec,
  },
  ...rest,
})
export const repository = (from: string, url = REPOSITORY) => ({
  type: 'github_repository',
  url,
  authorization_token: { secret: from },
})

export const at = (kind: string, name: string) => `prod/claude.${kind}/${name}`

/** The API path of a declared Claude resource. */
export async function pathOf(world: World, kind: string, name: string) {
  const id = await world.idOf(at(kind, name))
  return kind === 'credential' ? `/v1/vaults/${id.replace('/', '/credentials/')}` : `/v1/${kind}s/${id}`
}

export async function tamper(world: World, kind: string, name: string, change: object) {
  return world.sandbox.claude.call('POST', await pathOf(world, kind, name), change)
}

export async function archive(world: World, kind: string, name: string) {
  return world.sandbox.claude.call('POST', `${await pathOf(world, kind, name)}/archive`)
}

export async function read(world: World, kind: string, name: string) {
  return world.sandbox.claude.call('GET', await pathOf(world, kind, name))
}

/** The write-only values that a declared credential or deployment holds. */
export async function heldBy(world: World, name: string, kind = 'credential') {
  return world.sandbox.claude.secretsOf((await world.idOf(at(kind, name))).split('/').at(-1))
}

export const active = (world: World, collection) =>
  world.sandbox.claude.all(collection).filter((row) => !row.archived_at)

/** `type name` for each finding, sorted. */
export const brief = (findings: { type: string; address: string }[]) =>
  findings.map(({ type, address }) => `${type} ${address.split('/').at(-1)}`).sort()

export const eventsOf = (world: World, prefix = 'finding', sink = 'ops') =>
  world
    .events(sink)
    .map(({ type }) => type.replace('driftwarden.', ''))
    .filter((type) => type.startsWith(prefix))
