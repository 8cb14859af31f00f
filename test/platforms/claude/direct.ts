import { createSandbox, KEYS } from '../../../sandbox/sandbox.ts'
import { Secret } from '../../../shared/core/secret.ts'
import { claude } from '../../../shared/platforms/claude/platform.ts'

export const NOW = new Date('2027-01-04T00:00:00Z')
export const model = 'claude-opus-4-7'
export const say = (text) => ({ type: 'user.message', content: [{ type: 'text', text }] })

export const kindOf = (name) => claude.kinds.find((kind) => kind.name === `claude.${name}`)

/** What a kind's schema says against a spec: one line for each fault, or '' where it has none. */
export function faultsOf(name, spec) {
  const issues = kindOf(name).schema.safeParse(spec).error?.issues ?? []
  return issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('\n')
}

/** Calls the kinds on the sandbox with no engine in between, so that a test sees each request. */
export async function direct({ settings, fetch } = {}) {
  const time = { now: NOW }
  const sandbox = createSandbox({ now: () => time.now })
  const client = await claude.connect(
    { token: { env: 'UNUSED' }, endpoint: 'http://127.0.0.1:9', ...settings },
    {
      fetch: fetch ? (url, init) => fetch(url, init, sandbox) : sandbox.fetch,
      clock: { now: () => time.now, sleep: async () => {} },
      credential: async () => new Secret(KEYS.claude),
      protect: (value) => new Secret(value),
    },
  )

  function look({ full = true, bound = {} } = {}) {
    const loads = new Map()
    const reader = {
      client,
      full,
      bound: (kind) => bound[kind] ?? [],
      reads: () => true,
      part: (_kind, _query, read) => read(),
      parents: async () => (await kindOf('vault').list(reader)).map(({ id }) => id),
      once(load, argument = '') {
        const results = loads.get(load) ?? loads.set(load, new Map()).get(load)
        return results.get(argument) ?? results.set(argument, load(reader, argument)).get(argument)
      },
    }
    return reader
  }

  function create(name, spec, files = []) {
    const kind = kindOf(name)
    return kind.create(client, { spec: kind.normalise(spec, 'subject'), marker: 'first', files: async () => files })
  }

  /** `paths` are those that differ, or that hold a secret to send. */
  function update(name, live, spec, paths, files = []) {
    const kind = kindOf(name)
    return kind.update(client, {
      live,
      spec: kind.normalise(spec, 'subject'),
      marker: 'second',
      fields: new Set(paths.map((path) => path.split('.')[0])),
      differences: paths.map((path) => ({ path, segments: path.split('.') })),
      files: async () => files,
    })
  }

  /** The least that a deployment needs. */
  async function deployable() {
    const agent = await create('agent', { model })
    const environment = await create('environment', {})
    return { agent: agent.id, environment_id: environment.id, initial_events: [say('Go')] }
  }

  /** The requests made since this was last asked. */
  const sent = () => sandbox.requests.splice(0)

  return { sandbox, call: sandbox.claude.call, client, time, look, create, update, deployable, sent }
}

export function skillFolder(manifest = '---\nname: triage\ndescription: Sorts tickets\n---\nBody\n', others = {}) {
  return Object.entries({ 'SKILL.md': manifest, ...others }).map(([path, text]) => ({
    path,
    content: Buffer.from(text),
  }))
}
