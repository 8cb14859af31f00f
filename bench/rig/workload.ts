import type { Fields } from '../../shared/core/data.ts'

/** What a project declares, by file, and the secrets that someone must supply. */
export interface Workload {
  files: Iterable<[name: string, documents: Fields[]]>
  /** Files that the declarations take in. */
  texts?: Iterable<[name: string, text: string]>
  secrets: string[]
  size: number
}

const TEAM = { agents: 60, environments: 10, stores: 2, deployments: 8, credentials: 19 }
const TEAM_SIZE = 100
const CREDENTIALS_IN_A_FULL_VAULT = 20
const PROMPT_BYTES = 1024

/** One file for each team of 100 resources. Every credential has a secret of its own, which is the costly case. */
export function teams(size: number): Workload {
  const names = numbered('team', size / TEAM_SIZE)
  return {
    size,
    secrets: names.flatMap((team) => numbered(`${team}-key`, TEAM.credentials)),
    files: {
      *[Symbol.iterator]() {
        for (const team of names) yield [team, declarationsOf(team)]
      },
    },
  }
}

/** Full vaults, whose credentials all hold one secret. */
export function consumersOf(secret: string, consumers: number): Workload {
  const vaults = numbered('vault', consumers / CREDENTIALS_IN_A_FULL_VAULT)
  const contents = (vault: string): Fields[] =>
    numbered(`${vault}-key`, CREDENTIALS_IN_A_FULL_VAULT).map((name) => credential(name, vault, secret))
  return {
    size: vaults.length + consumers,
    secrets: [secret],
    files: vaults.map((name) => [name, [{ kind: 'claude.vault', name }, ...contents(name)]]),
  }
}

/** Secrets that Driftwarden issues itself. */
export function issuedSecrets(size: number): Workload {
  const spec = { issuer: { type: 'random' }, every: '30d' }
  return {
    size,
    secrets: [],
    files: [['secrets', numbered('key', size).map((name) => ({ kind: 'secret', name, spec }))]],
  }
}

/** Agents alone, each with its prompt in a file of its own. */
export function longPrompts(size: number, bytes: number): Workload {
  const names = numbered('agent', size)
  const withFile = (name: string): Fields => agent(name, { file: `${name}.md` })
  return {
    size,
    secrets: [],
    files: [['agents', names.map(withFile)]],
    texts: {
      *[Symbol.iterator]() {
        for (const name of names) yield [`${name}.md`, promptOf(name, bytes, '\n')]
      },
    },
  }
}

function declarationsOf(team: string): Fields[] {
  return [
    ...numbered(`${team}-agent`, TEAM.agents).map((name) => agent(name, promptOf(name, PROMPT_BYTES, ' '))),
    ...numbered(`${team}-box`, TEAM.environments).map(environment),
    ...numbered(`${team}-notes`, TEAM.stores).map(memoryStore),
    ...numbered(`${team}-job`, TEAM.deployments).map((name, index) => deployment(name, team, index)),
    { kind: 'claude.vault', name: team },
    ...numbered(`${team}-key`, TEAM.credentials).map((name) => credential(name, team, name)),
  ]
}

function promptOf(name: string, bytes: number, space: string): string {
  return `You are ${name}. `.padEnd(bytes, `Answer from the handbook, and say which page you used.${space}`)
}

function agent(name: string, system: string | { file: string }): Fields {
  const spec = {
    model: 'claude-opus-4-7',
    description: `Answers for ${name}`,
    system,
    tools: [{ type: 'agent_toolset_20260401', configs: [{ name: 'bash', enabled: false }] }],
    metadata: { owner: 'platform' },
  }
  return { kind: 'claude.agent', name, spec }
}

function environment(name: string): Fields {
  const networking = { type: 'limited', allowed_hosts: ['api.example.com', `${name}.example.com`] }
  return { kind: 'claude.environment', name, spec: { config: { type: 'cloud', networking } } }
}

function memoryStore(name: string): Fields {
  return { kind: 'claude.memory_store', name, spec: { description: `What ${name} remembers` } }
}

function deployment(name: string, team: string, index: number): Fields {
  const spec = {
    agent: { ref: `${team}-agent-${index}` },
    environment_id: { ref: `${team}-box-${index}` },
    vault_ids: [{ ref: team }],
    initial_events: [{ type: 'user.message', content: [{ type: 'text', text: 'Write the daily summary.' }] }],
  }
  return { kind: 'claude.deployment', name, spec }
}

function credential(name: string, vault: string, secret: string): Fields {
  const auth = { type: 'static_bearer', mcp_server_url: `https://${name}.example.com/mcp`, token: { secret } }
  return { kind: 'claude.credential', name, spec: { vault_id: { ref: vault }, auth } }
}

function numbered(prefix: string, length: number): string[] {
  return Array.from({ length }, (_, index) => `${prefix}-${index}`)
}
