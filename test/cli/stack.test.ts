import { beforeEach, describe, expect, it, vi } from 'vitest'
import { Secret } from '../../shared/core/secret.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'
import { FITS_A_FUNCTION } from '../../shared/usecases/queries/stack-size.ts'
import * as connecting from '../../shared/wiring/stack/connect.ts'
import { memoryRuntime } from '../support/memory-runtime.ts'
import { AGENT, agent, configFor, emptyProject, RANDOM, TOKEN, VAULT } from './project.ts'

// The stack is in memory here. test/aws runs the same commands on moto.
let stack: ReturnType<typeof memoryRuntime>
beforeEach(() => {
  stack = memoryRuntime()
  // A spy, since `vi.mock` misses a module that an earlier file has loaded, and outlasts this file.
  const connect = vi
    .spyOn(connecting, 'connectStack')
    .mockImplementation(async () => ({ ...stack, actor: 'arn:aws:iam::1:user/ci', assertWritable() {} }))
  return () => connect.mockRestore()
})

const STACK = ['--stack', 'driftwarden-test']
const CREDENTIALS = ['SANDBOX_CLAUDE_KEY', 'SANDBOX_HALOS_TOKEN', 'SANDBOX_PISTRA_TOKEN', 'SANDBOX_WEBHOOK_KEY']

async function withStoredKeys(docs: object[], config: object) {
  const project = await emptyProject()
  await project.configure({ ...configFor(project.url, (secret) => ({ secret })), ...config })
  await project.declare(docs)
  await project.run('push', '--config')
  for (const name of CREDENTIALS) await project.setSecret(name, project.env[name])
  return project
}

const onStack = (docs: object[], config = {}) => withStoredKeys(docs, { stack: STACK[1], ...config })

async function local() {
  const project = await withStoredKeys([agent(), ...VAULT, RANDOM, TOKEN], {})
  await project.run('apply', '--yes')
  await project.run('rotate', 'tracker-token')
  return project
}

describe('with a stack', () => {
  it('pushes only once the plan is confirmed, and records who did', async () => {
    const project = await onStack([agent(), ...VAULT, RANDOM])
    const before = stack.bucket.text()
    expect(await project.json('plan')).toMatchObject({ code: 2, unpushed: ['default'] })
    expect((await project.run('apply')).code).toBe(1)
    expect(stack.bucket.text()).toBe(before)

    expect(await project.json('apply', '--yes')).toMatchObject({ code: 0, pushed: ['default'] })
    expect(project.delivered()).toBe((await stack.secrets.read('bundles/default/tracker-token')).reveal())
    expect((await project.run('plan')).code).toBe(0)
    expect((await project.run('history', 'default')).stdout).toMatch(/push +default +arn:aws:iam::1:user\/ci/)
    expect(Object.keys(await project.files()).sort()).toEqual(['declared/main.yaml', 'driftwarden.yaml'])
  })

  it('plans the files against what was pushed, and scans what was pushed', async () => {
    const project = await onStack([agent()])
    await project.run('apply', '--yes')
    await project.tamper()
    await project.declare([agent({ description: 'New' })])
    const causes = (await project.json('plan')).steps[0].changes.map(({ path, cause }) => `${path} ${cause}`)
    expect(causes.sort()).toEqual(['description change', 'system drift'])
    expect(await project.json('scan')).toMatchObject({ code: 2, findings: [{ changes: [{ path: 'system' }] }] })
  })

  it('pushes and applies a saved plan, unless someone has pushed in between', async () => {
    const project = await onStack([agent(), ...VAULT, RANDOM])
    await project.run('plan', '--out', 'first.plan')
    expect(await project.json('apply', '--plan', 'first.plan')).toMatchObject({ code: 0, pushed: ['default'] })

    await project.run('plan', '--out', 'second.plan')
    await project.declare([agent({}, { policy: { prune: true } }), ...VAULT, RANDOM])
    await project.run('push')
    await project.declare([agent(), ...VAULT, RANDOM])
    expect((await project.run('apply', '--plan', 'second.plan')).stderr).toContain('someone has pushed default')
  })

  it('pushes a declaration that breaks a rule with a warning, and does not apply it', async () => {
    const project = await onStack([agent()], { rules: { none: { require: 'false' } } })
    expect(await project.run('push')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('breaks the rule none'),
    })
    expect(await project.json('apply', '--yes')).toMatchObject({ code: 2, outcomes: [] })
  })

  it('pushes more resources than a function is known to hold with a warning', async () => {
    const project = await onStack([agent()])
    expect((await project.run('push')).stderr).not.toContain('memorySize')
    const vaults = Array.from({ length: FITS_A_FUNCTION + 1 }, (_, index) => `kind: claude.vault\nname: v${index}\n`)
    await project.write('declared/main.yaml', vaults.join('---\n'))
    expect(await project.run('push')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/50,001 resources .* raise memorySize/),
    })
  })

  it('counts a change of policy alone as something to confirm', async () => {
    const project = await onStack([agent()])
    await project.run('apply', '--yes')
    await project.declare([agent({}, { policy: { mode: 'auto', prune: true } })])
    expect(await project.run('apply')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('To push to the stack: default'),
    })
    expect(await project.json('push')).toMatchObject({ code: 0, pushed: ['default'] })
    expect(await project.json('push')).toMatchObject({ code: 0, pushed: [] })
  })

  it('pushes only the bundle that an address selects', async () => {
    const bundles = { a: { path: 'declared', targets: ['prod'] }, b: { path: 'b', targets: ['prod'] } }
    const project = await onStack([agent()], { bundles })
    await project.declare([VAULT[0]], 'b/vault.yaml')
    expect(await project.json('apply', AGENT, '--yes')).toMatchObject({ code: 0, pushed: ['a'] })
  })

  it('sends no key to an endpoint that only the working tree names', async () => {
    const project = await onStack([agent()])
    const elsewhere = await emptyProject()
    await project.configure({ stack: STACK[1], ...configFor(elsewhere.url, (secret) => ({ secret })) })
    expect(await project.run('apply', '--yes')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('push --config'),
    })
    expect(elsewhere.sandbox.requests).toEqual([])
  })
})

describe('migrate', () => {
  async function expectAllThere(project: Awaited<ReturnType<typeof local>>) {
    for (const { location, current, versions } of await localRuntime(project.dir).secrets.export()) {
      for (const { id, value } of versions)
        expect((await stack.secrets.read(location, id))?.reveal()).toBe(value.reveal())
      if (current) expect((await stack.secrets.current(location)).id).toBe(current)
    }
    expect(await project.json('plan', ...STACK)).toMatchObject({ code: 0, steps: [], rotations: [], findings: [] })
    expect((await project.json('status', ...STACK)).pause).toBeUndefined()
  }

  it('carries over bindings, secrets, silences and history, and stops the local copy from writing', async () => {
    const project = await local()
    await project.run('silence', AGENT, '--until', '1h', '--reason', 'a trial')
    const { events } = await project.json('history')
    expect(await project.json('migrate', ...STACK)).toMatchObject({ code: 0, bindings: 4, kept: [] })
    await expectAllThere(project)
    expect((await project.json('history', ...STACK)).events).toEqual(expect.arrayContaining(events))
    expect(stack.secrets.values().filter((value) => stack.bucket.text().includes(value))).toEqual([])

    for (const line of ['scan', 'apply --yes', 'rotate tracker-token', 'serve --port 0']) {
      expect((await project.run(...line.split(' '))).stderr).toContain('has moved to the stack driftwarden-test')
    }
    await project.tamper()
    expect(await project.json('scan', ...STACK)).toMatchObject({ code: 0, summary: { silenced: 1 } })
    expect((await project.run('rollback', 'tracker-token', ...STACK)).code).toBe(0)
  })

  it('finishes however many of its writes fail, and never undoes what the stack has done since', async () => {
    const project = await local()
    let allowed = 0
    let left = 0
    for (const [owner, method] of [
      [stack.bucket, 'put'],
      [stack.secrets, 'stage'],
      [stack.secrets, 'promote'],
    ]) {
      const write = owner[method].bind(owner)
      owner[method] = (...args) => (left-- > 0 ? write(...args) : Promise.reject(new Error('the connection broke')))
    }
    do left = allowed++
    while ((await project.run('migrate', ...STACK)).code !== 0 && allowed < 100)
    left = Infinity
    expect(allowed).toBeGreaterThan(10)
    await expectAllThere(project)

    await project.run('rotate', 'tracker-token', ...STACK)
    const before = stack.bucket.text()
    expect(await project.json('migrate', ...STACK)).toMatchObject({ code: 0, already: true })
    expect(stack.bucket.text()).toBe(before)
    expect((await stack.secrets.read('bundles/default/tracker-token')).reveal()).toBe(project.delivered())
  })

  it('waits for a rotation that is under way, and takes its value along', async () => {
    const project = await local()
    const mint = project.hold(/^POST \/api\/v1\//)
    const rotating = project.run('rotate', 'dashboard')
    await mint.arrived
    const migrating = project.start(['migrate', ...STACK], { terminal: true })
    await migrating.shows(/Waiting for .* to finish with secrets/)
    mint.release()
    await rotating
    expect((await migrating.ended).code).toBe(0)
    expect((await stack.secrets.read('bundles/default/dashboard')).reveal()).toBe(await project.secret('dashboard'))
    expect((await project.json('secret', 'list', ...STACK)).secrets).toContainEqual(
      expect.objectContaining({ name: 'dashboard', generation: 2 }),
    )
  })

  it('keeps a value that the stack was given beforehand', async () => {
    const project = await local()
    const location = 'config/targets/SANDBOX_CLAUDE_KEY'
    await stack.secrets.stage(location, 'theirs', new Secret('a-key-for-the-stack'))
    expect(await project.json('migrate', ...STACK)).toMatchObject({ code: 0, kept: [location] })
    expect((await stack.secrets.read(location)).reveal()).toBe('a-key-for-the-stack')
  })

  it('refuses a stack that is in use, and a config that names the environment, and changes nothing', async () => {
    const project = await local()
    await (await onStack([agent()])).run('apply', '--yes')
    const before = stack.bucket.text()
    expect((await project.run('migrate', ...STACK)).stderr).toContain(`already manages ${AGENT}`)
    await project.configure(configFor(project.url))
    expect((await project.run('migrate', ...STACK)).stderr).toMatch(/driftwarden.yaml:\d+: .*secret/)
    expect(stack.bucket.text()).toBe(before)
    expect((await project.run('scan')).code).toBe(0)
  })
})
