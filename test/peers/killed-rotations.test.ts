import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest'
import { createSandbox, KEYS } from '../../sandbox/sandbox.ts'
import { runCli, useCliProcess } from '../support/cli.ts'
import { bearer, vault as claudeVault, secret } from '../support/declarations.ts'
import { startRelay } from '../support/relay.ts'
import { BOT, type Gitea, startGitea } from './servers/gitea.ts'
import { type Postgres, policyFor, putDatabaseRole, startPostgres } from './servers/postgres.ts'
import { startVault, type Vault } from './servers/vault.ts'

const OVERLAP_SECONDS = 2
const PATIENTLY = { timeout: 60_000, interval: 200 }
const DELIVERY = /^POST \/v1\/vaults\/\w+\/credentials\/\w+/

const cli = useCliProcess()
let gitea: Gitea
let postgres: Postgres
let vault: Vault
beforeAll(async () => {
  gitea = await startGitea()
})
beforeAll(async () => {
  postgres = await startPostgres()
  vault = await startVault()
  await postgres.mountIn(vault)
})
afterAll(() => Promise.all([gitea?.stop(), postgres?.stop(), vault?.stop()]))

type Relay = Awaited<ReturnType<typeof startRelay>>

/** The request at which the process dies, and whether the server still gets it. */
type Step = [relay: Relay, request: RegExp, arrives: boolean]

/** A project in which a Claude credential holds the secret `key`, and a client that never stops using what it holds. */
async function deliveredKey(
  spec: object,
  config: object,
  supplied: Record<string, string>,
  use: (held: string) => unknown,
) {
  const sandbox = createSandbox()
  const listening = await sandbox.listen()
  onTestFinished(listening.close)
  const claude = await startRelay(listening.url)
  const cwd = mkdtempSync(join(tmpdir(), 'driftwarden-peers-'))
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }))
  const targets = { prod: { platform: 'claude', endpoint: claude.url, token: { env: 'CLAUDE_KEY' } } }
  const declared = [claudeVault(), bearer('tool', 'key'), secret('key', { ...spec, overlap: `${OVERLAP_SECONDS}s` })]
  mkdirSync(join(cwd, 'declared'))
  writeFileSync(join(cwd, 'driftwarden.yaml'), JSON.stringify({ targets, ...config }))
  writeFileSync(join(cwd, 'declared/main.yaml'), declared.map((one) => JSON.stringify(one)).join('\n---\n'))

  const options = { cwd, env: { CLAUDE_KEY: KEYS.claude } }
  const run = (command: string, input?: string) => runCli(command.split(' '), { ...options, input })
  for (const [name, value] of Object.entries(supplied)) await run(`secret set ${name}`, value)
  expect(await run('doctor')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('issuer of default/secret/key'),
  })
  expect(await run('apply --yes')).toMatchObject({ code: 0 })

  const { resources } = JSON.parse((await run('outputs --json')).stdout)
  const id = resources.find(({ address }) => address.endsWith('/tool')).id.split('/')[1]
  const held = () => sandbox.claude.secretsOf(id).token
  const client = { used: new Set<string>(), refusals: [] as string[], stopped: false }
  const using = (async () => {
    while (!client.stopped) {
      const value = held()
      await Promise.resolve(use(value)).then(
        () => client.used.add(value),
        (error) => client.refusals.push(error.message),
      )
    }
  })()
  const stopClient = () => {
    client.stopped = true
    return using
  }
  onTestFinished(stopClient)

  async function killedAt([relay, request, arrives]: Step, command: string) {
    const { child, ended } = cli.start(command.split(' '), options)
    relay.once(request, async (forward) => {
      if (arrives) await forward()
      child.kill('SIGKILL')
      await ended
    })
    expect(await ended).toMatchObject({ code: null })
  }

  /** Resolves once the client has used a value other than this one. */
  const movedOnFrom = (old: string) =>
    vi.waitFor(() => expect(held() !== old && client.used.has(held())).toBe(true), PATIENTLY)

  return {
    claude,
    client,
    stopClient,
    held,
    run,
    /** The next scheduled run must finish what the dead one began. */
    async rotateKilledAt(step: Step) {
      const old = held()
      await killedAt(step, 'rotate key --yes')
      await run('scan')
      await movedOnFrom(old)
    },
    async rotateKilledWhileRevoking(step: Step) {
      const old = held()
      expect(await run('rotate key --yes')).toMatchObject({ code: 0 })
      await movedOnFrom(old)
      await setTimeout(OVERLAP_SECONDS * 1000)
      await killedAt(step, 'scan')
    },
  }
}

async function expectOneLeft({ run, client, stopClient }, live: () => Promise<string[]>) {
  await vi.waitFor(async () => {
    expect(await run('scan')).toMatchObject({ code: 0 })
    expect(await live()).toHaveLength(1)
  }, PATIENTLY)
  await stopClient()
  expect(client.refusals).toEqual([])
  expect(client.used.size).toBe(6)
}

it('a Gitea token is rotated five times, killed at a different step each time, and no call is refused', async () => {
  const relay = await startRelay(gitea.url)
  const issuer = {
    type: 'gitea',
    endpoint: relay.url,
    user: BOT.user,
    password: { secret: 'bot' },
    scopes: ['read:user'],
  }
  const key = await deliveredKey({ issuer }, {}, { bot: BOT.password }, gitea.use)

  await key.rotateKilledAt([relay, /^POST .*\/tokens/, false])
  await key.rotateKilledAt([relay, /^POST .*\/tokens/, true])
  await key.rotateKilledAt([relay, /^GET \/api\/v1\/version/, true])
  await key.rotateKilledAt([key.claude, DELIVERY, true])
  await key.rotateKilledWhileRevoking([relay, /^DELETE /, true])

  await expectOneLeft(key, gitea.tokens)
  await gitea.use(key.held())
  // The preset's verify call is worth making only if it refuses a dead token.
  await expect(gitea.use([...key.client.used][0], '/version')).rejects.toThrow('401')
}, 240_000)

it('a database login is rotated five times, killed at a different step each time, and no call is refused', async () => {
  await putDatabaseRole(vault, 'reader', '1h')
  const { role_id, secret_id } = await vault.appRole('warden', policyFor('reader'))
  const relay = await startRelay(vault.url)
  const config = {
    vault_servers: { main: { url: relay.url, login: { type: 'approle', role_id, secret_id: { secret: 'id' } } } },
  }
  const issuer = { type: 'vault', server: 'main', path: 'database/creds/reader' }
  const key = await deliveredKey({ issuer }, config, { id: secret_id }, (held) =>
    postgres.query('select 1', JSON.parse(held)),
  )

  await key.rotateKilledAt([relay, /^POST \/v1\/auth\/approle\/login/, true])
  // Nothing can find the lease whose reply is lost. It alone is made short, so that the test can see it expire.
  let lost = ''
  const shortLease = {
    once: (request, intercept) =>
      relay.once(request, (forward) =>
        intercept(async () => {
          await putDatabaseRole(vault, 'reader', '3s')
          lost = (await (await forward()).json()).data.username
          await putDatabaseRole(vault, 'reader', '1h')
        }),
      ),
  }
  await key.rotateKilledAt([shortLease, /^GET \/v1\/database\/creds/, true])
  await key.rotateKilledAt([key.claude, DELIVERY, false])
  await key.rotateKilledAt([key.claude, DELIVERY, true])
  await key.rotateKilledWhileRevoking([relay, /^PUT \/v1\/sys\/leases\/revoke/, false])

  await expectOneLeft(key, () => postgres.logins('reader'))
  expect(await postgres.logins('reader')).toEqual([JSON.parse(key.held()).username])
  expect(lost).toMatch(/-reader-/)
}, 240_000)
