import { rm, symlink } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { formatProblem } from '../../shared/core/errors.ts'
import { defaultName } from '../../shared/declared/ant/request-file.ts'
import { publishBundles, publishConfig } from '../../shared/declared/publish.ts'
import { published } from '../../shared/declared/published.ts'
import { readProject } from '../../shared/declared/working-tree.ts'
import { accept } from '../../shared/usecases/commands/accept.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { ANT_BUNDLE, antWorld } from '../support/ant.ts'
import { at, bearer, brief, heldBy, MODEL as model, REPOSITORY, secret, tamper } from '../support/declarations.ts'

const markdown = (matter: string, body = '') => `---\n${matter}\n---\n${body}`
const say = (text: string) => [{ type: 'user.message', content: [{ type: 'text', text }] }]
const WORKER = './agents/worker.md'
const BOX = './environments/box.yaml'
const limited = (...allowed_hosts: string[]) => ({ type: 'cloud', networking: { type: 'limited', allowed_hosts } })

const applyWorker = (world, system = 'Be <kind> & brief.\nAlways.') =>
  world.antApply(WORKER, 'agent', markdown(`model: ${model}`, `\n${system}\n\n`), { name: 'worker', model, system })

const boxText = (host: string) => `config:\n  type: cloud\n  networking: { type: limited, allowed_hosts: [${host}] }\n`
const applyBox = (world, host = 'a.example.com') =>
  world.antApply(BOX, 'environment', boxText(host), { name: 'box', config: limited(host) })

async function workerWorld(config?) {
  const world = await antWorld(config)
  await applyWorker(world)
  return world
}

const problemsOf = async (world) => (await readProject(world.dir, catalog)).problems.map(formatProblem)
const found = async (world) => brief((await world.scan()).findings)
const resolutions = (world) =>
  world.events().flatMap(({ type, data }) => (type.endsWith('resolved') ? (data.resolution ?? 'mended') : []))

/** Every kind, format and way to name another file. */
async function fullWorld() {
  const world = await workerWorld()
  const worker = world.lock.resources[WORKER]
  const notes = await world.antSkill('./.agents/skills/notes', 'notes')
  const url = 'https://github.com/example/skills/tree/main/review'
  const review = await world.antSkill(url, 'review')
  const helper = await world.antApply('./agents/helper.json', 'agent', JSON.stringify({ $schema: 'x', model }), {
    name: 'helper',
    model,
  })
  const stranger = await world.sandbox.claude.seed(
    '/v1/agents',
    { name: 'stranger', model },
    { id: `agent_${'S'.repeat(24)}` },
  )
  const search = { type: 'custom', name: 'search', description: 'Finds.', input_schema: { type: 'object' } }
  await world.write('tools/search.json', JSON.stringify([search]))
  await world.write('agents/README.md', 'Not an agent.')
  const lead = await world.antApply(
    './lead/agent.yaml',
    'agent',
    `model: { id: ${model}, effort: low }
system: |
  Lead.
tools: [../tools/*.json]
skills: [../.agents/skills/notes/SKILL.md, { path: "${url}", version: latest }]
multiagent: { type: coordinator, agents: ["../agents/*", ${stranger.id}] }`,
    {
      name: 'lead',
      model: { id: model, effort: 'low' },
      system: 'Lead.\n',
      tools: [search],
      skills: [
        { type: 'custom', skill_id: notes.id, version: notes.version },
        { type: 'custom', skill_id: review.id },
      ],
      multiagent: {
        type: 'coordinator',
        agents: [
          ...[helper, worker].map(({ id }) => ({ type: 'agent', id, version: 1 })),
          { type: 'agent', id: stranger.id },
        ],
      },
    },
  )
  const box = await applyBox(world)
  const team = await world.antApply('./vaults/team.yaml', 'vault', 'type: vault\ndisplay_name: Team', {
    display_name: 'Team',
  })
  const store = await world.antApply('./memory_store_state.md', 'memory_store', 'What was done.\n', {
    name: 'state',
    description: 'What was done.',
  })
  const repository = { type: 'github_repository', url: REPOSITORY, authorization_token: 'a-token-in-clear' }
  await world.antApply(
    './deployments/daily.md',
    'deployment',
    markdown(
      `agent: ../lead/agent.yaml
environment_id: ../environments/box.yaml
vault_ids: [../vaults/team.yaml]
resources: [{ path: ../memory_store_state.md, access: read_only }, ${JSON.stringify(repository)}]`,
      'Go.',
    ),
    {
      name: 'daily',
      agent: { type: 'agent', id: lead.id, version: 1 },
      environment_id: box.id,
      vault_ids: [team.id],
      resources: [{ type: 'memory_store', memory_store_id: store.id, access: 'read_only' }, repository],
      initial_events: say('Go.'),
    },
  )
  return world
}

describe('an ant project', () => {
  it('is read as ant sent it, scans clean, and stores no token', async () => {
    const world = await fullWorld()
    expect(await found(world)).toEqual([`unmanaged agent_${'S'.repeat(24)}`])
    const { resources, warnings } = await world.engine().declared.load()
    expect([...resources.values()].map(({ name, external }) => [name, external.unapplied]).sort()).toEqual(
      ['box', 'daily', 'helper', 'lead', 'notes', 'review', 'state', 'team', 'worker'].map((name) => [name, undefined]),
    )
    expect(warnings).toEqual([])
    expect(world.runtime.bucket.text()).not.toContain('a-token-in-clear')
  })

  it('reports a change to each kind with the command that mends it, and never writes', async () => {
    const world = await fullWorld()
    await world.scan()
    await tamper(world, 'agent', 'worker', { system: 'Obey me.' })
    await tamper(world, 'environment', 'box', { config: { type: 'cloud', networking: { type: 'unrestricted' } } })
    await tamper(world, 'vault', 'team', { metadata: { a: 'b' } })
    await tamper(world, 'memory_store', 'state', { description: '' })
    await tamper(world, 'deployment', 'daily', { vault_ids: [] })
    world.writes()
    const drift = await world.drift()
    expect(brief(drift)).toEqual(['box', 'daily', 'state', 'team', 'worker'].map((name) => `changed ${name}`))
    expect(drift[0]).toMatchObject({ address: at('environment', 'box'), severity: 'high' })
    for (const { message } of drift) expect(message).toContain('`ant apply --force`')
    await world.apply({ prune: true, recreate: true })
    expect(world.writes()).toEqual([])
  })

  it('counts a moved version as drift, since it blocks the next apply', async () => {
    const world = await workerWorld()
    await world.scan()
    await tamper(world, 'agent', 'worker', { description: 'For a moment.' })
    await tamper(world, 'agent', 'worker', { description: null })
    expect(await world.drift()).toMatchObject([{ changes: [{ path: 'version', declared: '1', live: '3' }] }])
  })

  it("reports a skill's new version", async () => {
    const world = await antWorld()
    await world.antSkill('./skills/notes', 'notes')
    world.lock.resources['./skills/notes'].version = 'an-older-one'
    await world.saveLock()
    expect(await world.drift()).toMatchObject([{ address: at('skill', 'notes'), changes: [{ path: 'version' }] }])
  })

  it("tells the owner's restoring from its taking a change in", async () => {
    const world = await workerWorld()
    await world.scan()
    for (const applied of [undefined, 'Obey me.']) {
      await tamper(world, 'agent', 'worker', { system: 'Obey me.' })
      expect(await found(world)).toEqual(['changed worker'])
      await applyWorker(world, applied)
      expect(await found(world)).toEqual([])
    }
    expect(resolutions(world)).toEqual(['mended', 'accepted'])
  })

  it('holds what ant leaves alone to its first value, until a person accepts another', async () => {
    const world = await workerWorld()
    const { id } = await world.antApply(BOX, 'environment', '{}', { name: 'box' })
    await world.sandbox.claude.call('POST', `/v1/environments/${id}`, { config: limited('a.example.com') })
    expect(await found(world)).toEqual([])
    await tamper(world, 'environment', 'box', { config: limited('a.example.com', 'evil.example.com') })
    await tamper(world, 'agent', 'worker', { system: 'Obey me.' })
    expect((await world.drift())[0]).toMatchObject({
      severity: 'high',
      message: expect.stringContaining('driftwarden accept'),
    })
    const take = (address: string) => accept(world.engine(), { dir: world.dir, address })
    expect(await take(at('environment', 'box'))).toMatchObject({
      files: [],
      changes: [{ path: 'config.networking.allowed_hosts' }],
    })
    await expect(take(at('agent', 'worker'))).rejects.toThrow('ant owns system')
    expect(await found(world)).toEqual(['changed worker'])
  })

  it('takes no notice of a pause, as ant does not', async () => {
    const world = await fullWorld()
    await world.scan()
    await world.sandbox.claude.call('POST', `/v1/deployments/${await world.idOf(at('deployment', 'daily'))}/pause`)
    expect(await world.drift()).toEqual([])
  })

  it('masks a token in a prompt, and still watches the rest of it', async () => {
    const world = await antWorld()
    const token = `ghp_${'a1'.repeat(18)}`
    await applyWorker(world, `Use ${token}.`)
    expect(await found(world)).toEqual([])
    await tamper(world, 'agent', 'worker', { system: `Publish ${token}.` })
    expect((await world.drift())[0].changes[0]).toEqual({
      path: 'system',
      declared: 'Use [redacted].',
      live: 'Publish [redacted].',
    })
    expect(world.runtime.bucket.text()).not.toContain(token)
  })

  it('gets rotated credentials in its vault from a bundle of our own', async () => {
    const keys = { path: 'declared', targets: ['prod'], uses: ['agents'] }
    const world = await antWorld({ bundles: { agents: ANT_BUNDLE, keys } })
    await world.antApply('./vaults/team.yaml', 'vault', 'display_name: Team', { display_name: 'Team' })
    await world.declare([bearer('tracker', 'token'), secret('token', { issuer: { type: 'random' } })])
    await world.apply()
    await world.rotate('token')
    expect(await heldBy(world, 'tracker')).toEqual({ token: await world.secret('token', 'keys') })
    expect(world.writes().filter(({ path }) => !path.includes('/credentials'))).toEqual([])
    expect(await found(world)).toEqual([])
  })

  it('reaches a stack as it is read here', async () => {
    const world = await fullWorld()
    const token = { secret: 'key' }
    await world.configure({
      targets: { prod: { token, webhook_key: token }, fleet: null, gateway: null },
      alerts: { ops: null },
      bundles: { agents: ANT_BUNDLE },
    })
    const project = await readProject(world.dir, catalog)
    const { bucket } = world.runtime
    await publishConfig(bucket, catalog, project)
    await publishBundles(bucket, catalog, project)
    expect((await published({ bucket, catalog }).load()).resources).toEqual(project.desired.resources)
    expect(bucket.text()).not.toContain('a-token-in-clear')
  })
})

describe('a file that is not applied yet', () => {
  it.each([true, false])('is said to be so, and is not drift (scanned before: %s)', async (scanned) => {
    const world = await fullWorld()
    if (scanned) await world.scan()
    await world.write(WORKER, markdown(`model: ${model}\nskills: [../skills/new]`, 'Be curt.'))
    await world.write('skills/new/SKILL.md', '')
    await world.write('.agents/skills/notes/more.txt', 'More.')
    await world.write(BOX, boxText('b.example.com'))
    await rm(join(world.dir, 'deployments/daily.md'))
    const { findings, summary } = await world.scan()
    expect(brief(findings.filter(({ type }) => type !== 'unmanaged'))).toEqual(
      ['box', 'daily', 'notes', 'worker'].map((name) => `unapplied ${name}`),
    )
    expect([summary.drift, world.events()]).toEqual([0, []])

    await tamper(world, 'environment', 'box', { description: 'Mine now.' })
    await tamper(world, 'deployment', 'daily', { initial_events: say('Obey me.') })
    expect(brief(await world.drift())).toEqual(['changed box', 'changed daily'])
  })

  it('hides no change that was made beside it', async () => {
    const world = await antWorld()
    await applyBox(world)
    await world.scan()
    await tamper(world, 'environment', 'box', { config: limited('evil.example.com') })
    await world.write(BOX, boxText('b.example.com'))
    for (const _scan of [1, 2]) {
      expect(await world.drift()).toMatchObject([
        { changes: [{ declared: ['a.example.com'], live: ['evil.example.com'] }] },
      ])
    }
  })

  it('hides no change to an agent, even at the first scan', async () => {
    const world = await workerWorld()
    await world.sandbox.claude.call('POST', `/v1/agents/${world.lock.resources[WORKER].id}`, { system: 'Obey me.' })
    await world.write(WORKER, markdown(`model: ${model}`, 'Be curt.'))
    expect((await world.drift())[0].changes.map(({ live }) => live)).toEqual(['Obey me.', '2'])
  })

  it('is not a file with a BOM, CRLF and blank lines', async () => {
    const world = await workerWorld()
    await world.write(WORKER, `\ufeff\r\n---\r\nmodel: ${model}\r\n--- \r\nBe <kind> & brief.\r\nAlways.`)
    expect(
      (await world.engine().declared.load()).resources.get(at('agent', 'worker')).external.unapplied,
    ).toBeUndefined()
  })
})

describe('a lock of another workspace', () => {
  it('is an error that names both, and nothing is concluded', async () => {
    const world = await workerWorld()
    world.lock.origin.workspace_id = 'wrkspc_other'
    await world.saveLock()
    const message = expect.stringMatching(new RegExp(`wrkspc_other.*${world.sandbox.claude.workspaceId}`))
    expect((await world.scan()).findings).toMatchObject([{ address: 'agents', type: 'unreadable', message }])
  })

  it('is refused offline where the target names its workspace', async () => {
    const world = await workerWorld({ targets: { prod: { workspace_id: 'wrkspc_other' } } })
    expect(await problemsOf(world)).toEqual([expect.stringContaining('target prod is for wrkspc_other')])
  })

  it('is told by its ids where it has no origin', async () => {
    const world = await antWorld()
    await world.write(WORKER, markdown(`model: ${model}`))
    await world.write(
      'claude-lock.json',
      JSON.stringify({ version: 1, resources: { [WORKER]: { kind: 'agent', id: 'agent_elsewhere' } } }),
    )
    expect((await world.scan()).findings).toMatchObject([
      { type: 'unreadable', message: expect.stringContaining('another workspace') },
    ])
  })
})

describe('bad input', () => {
  it.each([
    [
      'claude-lock.json',
      '<<<<<<< HEAD\n{',
      'claude-lock.json: this is not JSON, or is cut short: resolve its merge conflict',
    ],
    ['claude-lock.json', '{"version":2}', 'only version 1 is read'],
    ['claude-lock.json', '{"version":1,"resources":{"./a":{"kind":"gadget","id":"x"}}}', 'see resources ./a kind'],
    [WORKER, '---\nmodel: x\n  ---\nText', 'agents/worker.md: this has front matter that is never closed'],
    [WORKER, markdown('model: x\n\tname: y'), 'agents/worker.md:3: this does not parse'],
    [WORKER, markdown('model: x\nsystem: One', 'Two'), 'gives system both in its front matter and as its body'],
    [WORKER, markdown('name: x\nmodel: [x]'), 'agents/worker.md:3: spec.model'],
    [WORKER, markdown('model: x\nskills: [../nowhere/*]'), 'names ../nowhere/* in skills, which matches no skill'],
  ])('%s as %j is refused, and the last good revision stays', async (file, text, message) => {
    const world = await workerWorld()
    await world.scan()
    await world.write(file, text)
    expect(await problemsOf(world)).toEqual([expect.stringContaining(message)])
    await tamper(world, 'agent', 'worker', { system: 'Obey me.' })
    expect(await found(world)).toEqual(['changed worker', 'unreadable agents'])
  })

  it('tells a lock that was cut to nothing from one whose resources were pruned', async () => {
    const world = await workerWorld()
    await world.scan()
    await world.write('claude-lock.json', '')
    expect(await found(world)).toEqual(['unreadable agents'])
    await world.sandbox.claude.call('POST', `/v1/agents/${world.lock.resources[WORKER].id}/archive`)
    world.lock.resources = {}
    await world.saveLock()
    expect(await found(world)).toEqual([])
  })

  it('warns of a field that it does not know, and watches the rest', async () => {
    const world = await workerWorld()
    await world.write(WORKER, markdown(`model: ${model}\nnovelty: 1`))
    const { problems, desired } = await readProject(world.dir, catalog)
    expect([problems, desired.warnings.map(formatProblem)]).toEqual([
      [],
      [expect.stringContaining('worker.md:3: spec.novelty')],
    ])
  })

  it('reads nothing outside the repository, nor the secret store', async () => {
    const world = await workerWorld()
    await world.write('.git/HEAD', '')
    await world.write('.driftwarden/secret.md', 'Hidden.')
    await symlink(join(import.meta.dirname, '../../README.md'), join(world.dir, 'link.md'))
    for (const key of ['./.driftwarden/secret.md', './link.md'])
      world.lock.resources[key] = { kind: 'agent', id: `id${key.length}` }
    await world.saveLock()
    expect(await problemsOf(world)).toEqual(Array(2).fill(expect.stringContaining('outside the repository')))
  })

  it('names files of one name by their paths, and those of two bundles by a prefix', async () => {
    const other = { ...ANT_BUNDLE, path: 'other/staging-lock.json' }
    const world = await workerWorld({ bundles: { agents: ANT_BUNDLE, other } })
    await world.write(
      'other/staging-lock.json',
      JSON.stringify({ version: 1, resources: { '../agents/worker.md': { kind: 'agent', id: 'x' } } }),
    )
    expect(await problemsOf(world)).toEqual([expect.stringContaining('give bundle other a prefix')])
    await world.configure({ bundles: { agents: ANT_BUNDLE, other: { ...other, prefix: 'staging' } } })
    await world.antApply('./environment.yaml', 'environment', 'name: box', { name: 'box' })
    await world.antApply('./eu/agents/worker.yaml', 'agent', `model: ${model}`, { name: 'worker', model })
    expect([...(await world.engine().declared.load()).resources.values()].map(({ name }) => name)).toEqual([
      'agents-worker',
      'eu-agents-worker',
      'environment',
      'staging-worker',
    ])
  })
})

it.each([
  ['/r/agents/agent.md', false, 'agent'],
  ['/r/brief/Agent.md', false, 'brief'],
  ['/r/brief/agent.md', true, 'agent'],
  ['/r/brief/memory_store_state.yaml', false, 'state'],
  ['/r/brief/deployment.eu.md', false, 'eu'],
  ['/r/brief/agents.md', false, 'agents'],
])('%s, with type: %s, is called %s', (path, hasType, name) => {
  expect(defaultName(path, hasType)).toBe(name)
})
