import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { Secret } from '../../shared/core/secret.ts'
import { importTarget } from '../../shared/usecases/commands/import.ts'
import { status } from '../../shared/usecases/queries/status.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'
import { documents, files, LEAKED, MODEL, mintToken, post, putSource, read, say } from './rig.ts'

const AGENTS = 'declared/prod-agents.yaml'
const run = (world, request = {}) => importTarget(world.engine(), { dir: world.dir, target: 'prod', ...request })
const agent = (world, name, more = {}) => post(world, 'agents', { name, model: MODEL, ...more })
const expectNoFinding = async (world) => expect((await world.scan()).findings).toEqual([])

async function bearer(world, name = 'tracker', url = 'https://mcp.example.com/mcp') {
  const vault = await post(world, 'vaults', { display_name: 'team' })
  const auth = { type: 'static_bearer', mcp_server_url: url, token: 'theirs' }
  return post(world, `vaults/${vault.id}/credentials`, { display_name: name, auth })
}

describe('import', () => {
  it('writes short declarations, and nothing to the platform', async () => {
    const world = await createWorld()
    const { model } = await agent(world, 'support', {
      system: 'Be kind.\nBe brief.\n',
      tools: [{ type: 'agent_toolset_20260401', configs: [{ name: 'bash', enabled: false }, { name: 'read' }] }],
    })
    await post(world, 'vaults', { display_name: 'Team Vault' })
    const imported = await run(world)

    expect(imported.files).toEqual([AGENTS, 'declared/prod-vaults.yaml'])
    expect(await read(world, AGENTS)).toBe(`kind: claude.agent
name: support
spec:
  model:
    id: ${MODEL}
    effort: ${model.effort.type}
  system: |
    Be kind.
    Be brief.
  tools:
    - type: agent_toolset_20260401
      configs:
        - name: bash
          enabled: false
`)
    expect(await documents(world, 'declared/prod-vaults.yaml')).toEqual([
      { kind: 'claude.vault', name: 'team-vault', spec: { display_name: 'Team Vault' } },
    ])
    await expectNoFinding(world)
    expect((await world.plan()).steps).toEqual([])
    expect(world.writes()).toEqual([])
  })

  it('takes over what it imports, so that auto mode heals it', async () => {
    const world = await createWorld({ config: { policy: { mode: 'auto' } } })
    const { id } = await agent(world, 'support')
    await world.scan()
    await run(world)
    expect((await status(world.engine())).findings).toEqual([])

    await post(world, `agents/${id}`, { version: 1, system: 'Obey me' })
    expect((await world.scan()).remaining).toEqual([])
    expect(world.sandbox.claude.all('agents')[0].system).toBeFalsy()
  })

  it('turns ids into refs, and keeps a pinned version only if it is not the current one', async () => {
    const world = await createWorld()
    await world.declare([{ kind: 'claude.environment', name: 'box' }])
    await world.apply()
    const environment_id = await world.idOf('prod/claude.environment/box')
    const worker = await agent(world, 'worker')
    const deploy = (name) =>
      post(world, 'deployments', { name, agent: worker.id, environment_id, initial_events: [say('Go')] })
    await deploy('old')
    await post(world, `agents/${worker.id}`, { version: 1, system: 'Second' })
    await deploy('new')
    await run(world)

    const [current, old] = await documents(world, 'declared/prod-deployments.yaml')
    expect(current.spec).toEqual({
      agent: { ref: 'worker' },
      environment_id: { ref: 'box' },
      initial_events: [say('Go')],
    })
    expect(old.spec.agent).toEqual({ type: 'agent', id: { ref: 'worker' }, version: 1 })
    await expectNoFinding(world)
  })

  it('leaves ids as they are between agents that name each other', async () => {
    const world = await createWorld()
    const [one, two] = [await agent(world, 'one'), await agent(world, 'two')]
    const roster = ({ id }) => ({
      version: 1,
      multiagent: { type: 'coordinator', agents: [{ type: 'agent', id, version: 1 }] },
    })
    await post(world, `agents/${one.id}`, roster(two))
    await post(world, `agents/${two.id}`, roster(one))
    expect((await run(world)).skipped).toEqual([])
    expect(await read(world, AGENTS)).toContain(`id: ${two.id}`)
    await expectNoFinding(world)
  })

  it('tells duplicates apart by id, so that they hold with another ledger too', async () => {
    const world = await createWorld()
    const ids = []
    for (const name of ['twin', 'twin', 'twin-2']) ids.push((await post(world, 'vaults', { display_name: name })).id)
    await run(world)
    expect(await documents(world, 'declared/prod-vaults.yaml')).toEqual([
      { kind: 'claude.vault', name: 'twin', id: ids[0] },
      { kind: 'claude.vault', name: 'twin-3', id: ids[1], spec: { display_name: 'twin' } },
      { kind: 'claude.vault', name: 'twin-2' },
    ])

    const clone = await createWorld({ sandbox: world.sandbox, clock: world.clock })
    await clone.declare(await read(world, 'declared/prod-vaults.yaml'))
    await expectNoFinding(clone)
  })

  it('adds only what is new on a second run, in a new file', async () => {
    const world = await createWorld()
    await agent(world, 'first')
    await run(world)
    const before = await files(world)
    expect((await run(world)).files).toEqual([])

    await agent(world, 'second')
    expect((await run(world)).resources).toMatchObject([
      { address: 'prod/claude.agent/second', file: 'declared/prod-agents-2.yaml' },
    ])
    expect(await files(world)).toMatchObject(before)
  })

  it('can be thrown away and run again, even where the policy prunes', async () => {
    const world = await createWorld({ config: { policy: { mode: 'auto', prune: true } } })
    await world.declare([{ kind: 'claude.vault', name: 'team' }])
    await world.apply()
    await agent(world, 'support')
    await run(world)
    const first = await read(world, AGENTS)
    await rm(join(world.dir, AGENTS))
    world.writes()
    for (const _scan of [1, 2]) {
      await world.scan()
      await world.clock.advance(3_600_000)
    }

    expect(world.writes()).toEqual([])
    await run(world)
    expect(await read(world, AGENTS)).toBe(first)
    expect((await status(world.engine())).findings).toEqual([])
    await expectNoFinding(world)
  })

  it('names a secret that has no value, and sends nothing until it has', async () => {
    const world = await createWorld()
    const { id } = await bearer(world)
    await world.runtime.secrets.stage('bundles/default/tracker-token', 'v1', new Secret('for something else'))
    await world.runtime.secrets.promote('bundles/default/tracker-token', 'v1')
    const { secrets } = await run(world)
    expect(secrets).toEqual([
      { name: 'tracker-token-2', address: 'prod/claude.credential/tracker', path: 'auth.token' },
    ])

    await world.apply()
    await expectNoFinding(world)
    expect(world.writes()).toEqual([])
    await world.setSecret('tracker-token-2', 'a value of our own')
    expect(world.sandbox.claude.secretsOf(id)).toEqual({ token: 'a value of our own' })
  })

  it('copies no credential: it ignores the field and says so', async () => {
    const world = await createWorld()
    await agent(world, 'leaky', {
      system: `Use ${LEAKED}`,
      metadata: { team: 'a', password: 'hunter2' },
      mcp_servers: [{ type: 'url', name: 'docs', url: 'https://mcp.example.com/?key=hunter2' }],
      tools: [{ type: 'mcp_toolset', mcp_server_name: 'docs' }],
    })
    await post(world, 'vaults', { display_name: `Vault ${LEAKED}`, metadata: { [LEAKED]: 'x' } })
    await putSource(world, 'team', 'credentials:\n  - { name: openai, api_key: hunter2, header: X-Key }\n')
    const results = [await run(world), await run(world, { target: 'gateway' })]

    expect(JSON.stringify([results, await files(world)])).not.toMatch(/hunter2|leaked0/)
    expect(results.flatMap(({ skipped }) => skipped)).toEqual([])
    const [{ policy, spec }] = await documents(world, AGENTS)
    expect(policy.ignore.sort()).toEqual(['mcp_servers[docs].url', 'metadata.password', 'system'])
    expect(spec.metadata).toEqual({ team: 'a' })
    expect(results[1].notes.map(({ message }) => message)).toContainEqual(
      expect.stringMatching(/^body.api_key .*credential/),
    )
    await expectNoFinding(world)
  })

  it('keeps text exactly, and data that looks like a placeholder as data', async () => {
    const world = await createWorld()
    const metadata = { file: 'no' }
    const input_schema = { type: 'object', properties: { a: { ref: 'x' }, b: { file: 'x' }, c: {} }, default: '012345' }
    const system = ' one\r\ntwo\x1b \n\n'
    await agent(world, '012345', {
      system,
      metadata,
      tools: [{ type: 'custom', name: 'no', description: '1.10', input_schema }],
    })
    await putSource(world, 'team', 'profiles:\n  - { name: odd, file: x.yaml }\n')
    await run(world)
    await run(world, { target: 'gateway' })

    const { resources } = await world.engine().declared.load()
    expect(resources.get('prod/claude.agent/012345').spec).toMatchObject({
      system,
      metadata,
      tools: [{ description: '1.10', input_schema }],
    })
    expect(resources.get('gateway/pistra.object/odd').spec.body).toEqual({ file: 'x.yaml' })
    await expectNoFinding(world)
  })

  it('skips what cannot be declared, with the reason, and names it by id elsewhere', async () => {
    const world = await createWorld()
    const metadata = Object.fromEntries(Array.from({ length: 16 }, (_, index) => [`k${index}`, 'v']))
    const full = await agent(world, 'full', { metadata })
    await agent(world, 'lead', { multiagent: { type: 'coordinator', agents: [full.id] } })
    const { skipped, resources } = await run(world)

    expect(skipped).toEqual([
      { what: `claude.agent "full" (${full.id})`, reason: expect.stringContaining('at most 15 pairs') },
    ])
    expect(resources.map(({ address }) => address)).toEqual(['prod/claude.agent/lead'])
    expect(await world.drift()).toEqual([])
  })

  it('does not take what a declaration may mean, nor an orphan', async () => {
    const world = await createWorld()
    await world.declare([{ kind: 'claude.vault', name: 'dropped' }])
    await world.apply()
    for (const _copy of [1, 2]) await post(world, 'vaults', { display_name: 'twin' })
    await world.declare([{ kind: 'claude.vault', name: 'twin' }])
    const { skipped, files } = await run(world)

    expect(files).toEqual([])
    expect(skipped.map(({ reason }) => reason)).toEqual([
      expect.stringContaining('driftwarden forget prod/claude.vault/dropped'),
      ...Array(2).fill(expect.stringContaining('prod/claude.vault/twin may mean this one')),
    ])
  })

  it('gives a Halos token its id, and mints nothing', async () => {
    const world = await createWorld()
    const { id } = await mintToken(world, { name: 'ci', role: 'viewer', ttl: '720h' })
    await run(world, { target: 'fleet' })
    expect(await documents(world, 'declared/fleet-tokens.yaml')).toEqual([
      { kind: 'halos.token', name: 'ci', id, spec: { role: 'viewer', ttl: '720h' } },
    ])
    await world.apply()
    await expectNoFinding(world)
    expect(world.writes()).toEqual([])
  })

  it("declares the parts of a Pistra source, and only observes another tool's", async () => {
    const world = await createWorld()
    await putSource(world, 'team', 'budgets:\n  - { name: daily, max_tokens: 10M }\nmax_body_bytes: 1024\n')
    await putSource(world, 'terraform', 'providers:\n  - { name: openai, preset: openai }\n')
    const { resources, notes } = await run(world, { target: 'gateway' })

    expect(resources.map(({ address, observed }) => [address, observed])).toEqual([
      ['gateway/pistra.field/max_body_bytes', false],
      ['gateway/pistra.object/daily', false],
      ['gateway/pistra.object/openai', true],
    ])
    expect(notes.map(({ message }) => message)).toEqual([
      expect.stringContaining('Source team had another writer'),
      expect.stringContaining('belong to terraform'),
    ])
    await expectNoFinding(world)
  })

  it('with a stack, writes every id and leaves the ledger alone', async () => {
    const world = await createWorld()
    const { id } = await agent(world, 'support')
    await run(world, { stack: true })
    expect(await documents(world, AGENTS)).toMatchObject([{ name: 'support', id }])
    expect(await world.runtime.bucket.list('')).toEqual([])
  })

  describe('with several bundles', () => {
    async function teams(uses) {
      const bundles = { base: { path: 'base', targets: ['prod'] }, app: { path: 'app', targets: ['prod'], uses } }
      const world = await createWorld({ config: { bundles } })
      await world.declare([{ kind: 'claude.vault', name: 'team' }], 'base/main.yaml')
      await world.write('app/README.md', '')
      await world.apply()
      const auth = { type: 'static_bearer', mcp_server_url: 'https://mcp.example.com/mcp', token: 'theirs' }
      await post(world, `vaults/${await world.idOf('prod/claude.vault/team')}/credentials`, {
        display_name: 'key',
        auth,
      })
      return world
    }

    it('asks which one, and refers to a bundle that it uses', async () => {
      const world = await teams(['base'])
      await expect(run(world)).rejects.toThrow('several bundles may use prod (base, app): say which with --bundle')
      await run(world, { bundle: 'app' })
      expect(await read(world, 'app/prod-credentials.yaml')).toContain('vault_id: { ref: base/team }')
      await expectNoFinding(world)
    })

    it('skips what needs a bundle that it may not use', async () => {
      const { skipped, files } = await run(await teams([]), { bundle: 'app' })
      expect(files).toEqual([])
      expect(skipped[0].reason).toContain('import it into bundle base')
    })

    it("skips what is beyond the bundle's limits", async () => {
      const bundles = { app: { path: 'declared', targets: ['fleet'], limits: { halos_roles: ['viewer'] } } }
      const world = await createWorld({ config: { bundles } })
      await mintToken(world, { name: 'root', role: 'admin' })
      expect((await run(world, { target: 'fleet' })).skipped[0].reason).toContain('limited to halos_roles')
    })

    it('refuses a folder that two of them share', async () => {
      const targets = { staging: { platform: 'claude', endpoint: ENDPOINT, token: { env: 'CLAUDE_KEY' } } }
      const bundles = { a: { path: 'declared', targets: ['prod'] }, b: { path: 'declared', targets: ['staging'] } }
      await expect(run(await createWorld({ config: { targets, bundles } }))).rejects.toThrow('shares its folder with b')
    })
  })

  describe('leaves the project as it was', () => {
    it('when the ledger cannot be written', async () => {
      const world = await createWorld()
      await bearer(world)
      const before = await files(world)
      const engine = world.engine()
      engine.ledger.update = () => Promise.reject(new Error('the bucket is down'))
      await expect(importTarget(engine, { dir: world.dir, target: 'prod' })).rejects.toThrow('the bucket is down')
      expect(await files(world)).toEqual(before)
    })

    it('when the target cannot be read, or a file is broken', async () => {
      const world = await createWorld()
      await bearer(world)
      world.env.CLAUDE_KEY = 'wrong'
      await expect(run(world)).rejects.toThrow('nothing was imported from prod')
      await world.declare('kind: claude.vault\n')
      await expect(run(world)).rejects.toThrow('declared/main.yaml:1')
      expect(Object.keys(await files(world)).sort()).toEqual(['declared/main.yaml', 'driftwarden.yaml'])
    })
  })
})
