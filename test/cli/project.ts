import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, relative } from 'node:path'
import { onTestFinished } from 'vitest'
import { stringify } from 'yaml'
import { SANDBOX_ENV } from '../../cli/sandbox-settings.ts'
import { createSandbox } from '../../sandbox/sandbox.ts'
import { listen } from '../../sandbox/server/listen.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'
import { type RunOptions, startCli } from '../support/cli.ts'
import { trustFileTimes, writeInProject } from '../support/settled-files.ts'

export const AGENT = 'prod/claude.agent/support'

export const agent = (spec = {}, rest = {}) => ({
  kind: 'claude.agent',
  name: 'support',
  spec: { model: 'claude-opus-4-7', system: 'Be kind.\nBe brief.\n', ...spec },
  ...rest,
})

/** A vault whose credential holds the secret `tracker-token`. */
export const VAULT = [
  { kind: 'claude.vault', name: 'team' },
  {
    kind: 'claude.credential',
    name: 'tracker',
    spec: {
      vault_id: { ref: 'team' },
      auth: {
        type: 'static_bearer',
        mcp_server_url: 'https://mcp.example.com/mcp',
        token: { secret: 'tracker-token' },
      },
    },
  },
]
export const RANDOM = { kind: 'secret', name: 'tracker-token', spec: { issuer: { type: 'random' } } }
export const TOKEN = {
  kind: 'halos.token',
  name: 'dashboard',
  spec: { role: 'operator', ttl: '720h', scope: { rings: ['ring1-canary'] } },
}

export function configFor(endpoint: string, credential = (name: string): object => ({ env: name })) {
  const key = credential('SANDBOX_WEBHOOK_KEY')
  return {
    targets: {
      prod: { platform: 'claude', endpoint, token: credential('SANDBOX_CLAUDE_KEY'), webhook_key: key },
      fleet: { platform: 'halos', endpoint, token: credential('SANDBOX_HALOS_TOKEN') },
      gateway: { platform: 'pistra', endpoint, token: credential('SANDBOX_PISTRA_TOKEN') },
    },
    alerts: { ops: { type: 'webhook', url: `${endpoint}/sink/ops`, key } },
  }
}

/** An empty folder, and the sandbox on loopback. */
export async function emptyProject() {
  const sandbox = createSandbox()
  const gates: { matches(request: string): boolean; arrive(): void; opened: Promise<void> }[] = []
  const { url, close } = await listen(async (input, init) => {
    const response = await sandbox.fetch(input, init)
    const gate = gates.find(({ matches }) => matches(`${init?.method} ${new URL(String(input)).pathname}`))
    gate?.arrive()
    await gate?.opened
    return response
  }, 0)
  const dir = await mkdtemp(join(tmpdir(), 'driftwarden-cli-test-'))
  trustFileTimes()
  onTestFinished(async () => {
    await close()
    await rm(dir, { recursive: true, force: true })
  })
  const env: Record<string, string | undefined> = { ...SANDBOX_ENV }
  const toYaml = (value: object) => stringify(value, { aliasDuplicateObjects: false })

  const project = {
    sandbox,
    url,
    dir,
    env,
    start: (argv: string[], options: RunOptions & { terminal?: boolean } = {}) =>
      startCli(argv, { cwd: dir, env, ...options }),
    run: (...argv: string[]) => project.start(argv).ended,
    async json(...argv: string[]) {
      const { code, stdout } = await project.run(...argv, '--json')
      return { code, ...JSON.parse(stdout) }
    },
    setSecret: (name: string, input: string | Uint8Array, ...flags: string[]) =>
      project.start(['secret', 'set', name, ...flags], { input }).ended,
    secret: async (name: string, bundle = 'default') =>
      (await localRuntime(dir).secrets.read(`bundles/${bundle}/${name}`))?.reveal(),

    write: async (path: string, text: string) => writeInProject(dir, path, text),
    read: (path: string) => readFile(join(dir, path), 'utf8'),
    configure: (config: object) => project.write('driftwarden.yaml', toYaml(config)),
    declare: (docs: object[], file = 'declared/main.yaml') => project.write(file, docs.map(toYaml).join('---\n')),
    /** The text of every file but the parse cache, by path. */
    async files() {
      const entries = await readdir(dir, { recursive: true, withFileTypes: true })
      const paths = entries.filter((one) => one.isFile()).map((one) => relative(dir, join(one.parentPath, one.name)))
      const kept = paths.filter((path) => !path.startsWith('.driftwarden/cache'))
      return Object.fromEntries(await Promise.all(kept.map(async (path) => [path, await project.read(path)])))
    },

    /** Lets such requests take effect, and holds back their replies until released. */
    hold(request: RegExp) {
      let [arrive, release] = [() => {}, () => {}]
      const arrived = new Promise<void>((resolve) => {
        arrive = resolve
      })
      const opened = new Promise<void>((resolve) => {
        release = resolve
      })
      gates.push({ matches: (line) => request.test(line), arrive, opened })
      onTestFinished(release)
      return { arrived, release }
    },
    async tamper(changes: object = { system: 'Be rude.\nBe brief.\n' }) {
      const [{ id, version }] = sandbox.claude.all('agents')
      await sandbox.claude.call('POST', `/v1/agents/${id}`, { version, ...changes })
    },
    /** What the vault's credential holds. */
    delivered: () => sandbox.claude.secretsOf(sandbox.claude.all('credentials')[0].id).token,
    events: () => sandbox.sink.received('ops').map(({ body }) => JSON.parse(body)),
  }
  return project
}

export async function createProject(docs: object[], config: object = {}) {
  const project = await emptyProject()
  await project.configure({ ...configFor(project.url), ...config })
  await project.declare(docs)
  return project
}

export async function appliedProject(docs: object[], config: object = {}) {
  const project = await createProject(docs, config)
  const { code, stdout, stderr } = await project.run('apply', '--yes')
  if (code !== 0) throw new Error(`apply exited with ${code}:\n${stdout}${stderr}`)
  return project
}
