import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { createWorld } from '../../support/world.ts'
import { describeKind } from '../kind-suite.ts'
import { label, metadata, oneOf, orNull, shape, some, tagged, text } from './arbitraries.ts'
import { model, say } from './direct.ts'
import { edits, metadataTampers, named, within } from './tampering.ts'

const ADDRESS = 'prod/claude.deployment/subject'
const REPO = 'https://github.com/acme/app'
const DOCS = 'https://github.com/acme/docs'
// The sandbox numbers its ids in order, and these two are made first.
const FILE = 'file_010000000000000000000001'
const STORE = 'memstore_010000000000000000000002'

const budget = (amount) => ({ type: 'limit', max_list_cost: { amount, currency: 'USD' } })
const bare = { agent: { ref: 'worker' }, environment_id: { ref: 'box' }, initial_events: [say('Go')] }
const spec = {
  ...bare,
  name: 'Nightly',
  description: 'Sorts the backlog',
  initial_events: [
    { type: 'user.define_outcome', description: 'A report', rubric: { type: 'text', content: 'Short' } },
    {
      type: 'user.message',
      content: [
        { type: 'text', text: 'Go' },
        { type: 'image', source: { type: 'url', url: 'https://example.com/a.png' } },
        { type: 'document', source: { type: 'file', file_id: FILE }, title: 'Rules', context: 'Current' },
      ],
    },
    { type: 'system.message', content: [{ type: 'text', text: 'Be brief' }] },
  ],
  schedule: { type: 'cron', expression: '0 3 * * *', timezone: 'UTC' },
  resources: [
    {
      type: 'github_repository',
      url: REPO,
      authorization_token: { secret: 'app' },
      checkout: { type: 'branch', name: 'main' },
    },
    { type: 'file', file_id: FILE },
    { type: 'memory_store', memory_store_id: STORE, access: 'read_only', instructions: 'Read first' },
    { type: 'github_repository', url: DOCS, authorization_token: { secret: 'docs' } },
  ],
  vault_ids: [{ ref: 'team' }, { ref: 'shared' }],
  budget: budget('500'),
  async_tools: { type: 'enabled' },
  desired_status: 'active',
  metadata: { team: 'platform' },
}

const alongside = [
  ...['worker', 'spare'].map((name) => ({ kind: 'claude.agent', name, spec: { model } })),
  ...['box', 'yard'].map((name) => ({ kind: 'claude.environment', name })),
  ...['team', 'shared'].map((name) => ({ kind: 'claude.vault', name })),
  { kind: 'claude.memory_store', name: 'notes' },
]
async function prepare(world) {
  world.sandbox.claude.addFile('rules.txt')
  await world.sandbox.claude.call('POST', '/v1/memory_stores', { name: 'outside' })
  for (const name of ['app', 'docs']) await world.setSecret(name, `first-${name}-value`)
}

const edit = edits('deployments')
const act = (action) => (sandbox, id) => sandbox.claude.call('POST', `/v1/deployments/${id}/${action}`)
const resource = (index, fields) => edit(within('resources', (resources) => Object.assign(resources[index], fields)))
const event = (index, fields) => edit(within('initial_events', (events) => Object.assign(events[index], fields)))
const block = (index, fields) =>
  edit(within('initial_events', ([, { content }]) => Object.assign(content[index], fields)))
const schedule = (fields) => edit({ schedule: { ...spec.schedule, ...fields } })

const link = { type: 'url', url: 'https://example.com/a' }
const file = { type: 'file', file_id: FILE }
const base64 = { type: 'base64', media_type: 'image/png', data: 'AAAA' }
const blocks = some(
  [
    shape({ type: 'text', text }),
    shape({ type: 'redacted' }),
    shape({ type: 'image', source: oneOf(link, file, base64) }),
    shape(
      { type: 'document', source: oneOf(link, file, base64, { type: 'text', media_type: 'text/plain', data: 'Hi' }) },
      { title: orNull(label), context: text },
    ),
  ],
  1,
)
const outcome = shape(
  { type: 'user.define_outcome', description: text, rubric: oneOf(file, { type: 'text', content: 'Short' }) },
  { max_iterations: oneOf(null, 3, 20) },
)

describeKind({
  platform: claude,
  kind: 'claude.deployment',
  spec,
  alongside,
  prepare,
  tampers: [
    { path: 'name', severity: 'low', tamper: edit({ name: 'x' }) },
    { path: 'description', tamper: edit({ description: null }) },
    {
      path: 'agent.id',
      severity: 'high',
      tamper: edit((_, sandbox) => ({ agent: named(sandbox, 'agents', 'spare').id })),
    },
    {
      path: 'agent.version',
      severity: 'high',
      tamper: edit(async ({ agent }, sandbox) => {
        await sandbox.claude.call('POST', `/v1/agents/${agent.id}`, { system: 'Tampered' })
        return { agent: agent.id }
      }),
    },
    {
      path: 'environment_id',
      severity: 'high',
      tamper: edit((_, sandbox) => ({ environment_id: named(sandbox, 'environments', 'yard').id })),
    },

    { path: 'initial_events[0].description', tamper: event(0, { description: 'x' }) },
    { path: 'initial_events[0].rubric.content', tamper: event(0, { rubric: { type: 'text', content: 'x' } }) },
    { path: 'initial_events[0].max_iterations', tamper: event(0, { max_iterations: 20 }) },
    { path: 'initial_events[1].content[0].text', tamper: block(0, { text: 'x' }) },
    { path: 'initial_events[1].content[1].source.url', tamper: block(1, { source: link }) },
    { path: 'initial_events[1].content[2].title', tamper: block(2, { title: null }) },
    { path: 'initial_events[1].content[2].context', tamper: block(2, { context: 'x' }) },
    { path: 'initial_events[2].content[0].text', tamper: event(2, { content: [{ type: 'text', text: 'x' }] }) },
    {
      path: 'initial_events[0].content[0].text',
      title: 'reordered',
      spec: { ...bare, initial_events: [say('One'), say('Two')] },
      tamper: edit(within('initial_events', (events) => events.reverse())),
    },

    { path: 'schedule.expression', tamper: schedule({ expression: '* * * * *' }) },
    { path: 'schedule.timezone', tamper: schedule({ timezone: 'Asia/Tokyo' }) },
    { path: 'schedule.expression', title: 'removed', tamper: edit({ schedule: null }) },
    { path: 'schedule.expression', title: 'added', spec: bare, tamper: schedule({}) },

    { path: `resources[${REPO}x]`, severity: 'high', tamper: resource(0, { url: `${REPO}x` }) },
    { path: `resources[${REPO}].checkout.name`, tamper: resource(0, { checkout: { type: 'branch', name: 'x' } }) },
    { path: `resources[${DOCS}].checkout.sha`, tamper: resource(3, { checkout: { type: 'commit', sha: 'abc' } }) },
    { path: `resources[${REPO}].mount_path`, severity: 'low', tamper: resource(0, { mount_path: '/x' }) },
    { path: `resources[${FILE}].mount_path`, tamper: resource(1, { mount_path: '/x' }) },
    { path: `resources[${STORE}].access`, severity: 'high', tamper: resource(2, { access: null }) },
    { path: `resources[${STORE}].instructions`, tamper: resource(2, { instructions: 'x' }) },
    { path: `resources[${FILE}]`, spec: bare, severity: 'high', tamper: edit({ resources: [file] }) },

    { path: 'vault_ids[0]', title: 'reordered', tamper: edit(within('vault_ids', (ids) => ids.reverse())) },
    { path: 'vault_ids', title: 'one fewer', severity: 'low', tamper: edit(within('vault_ids', (ids) => ids.pop())) },
    {
      path: 'vault_ids',
      title: 'none declared',
      spec: bare,
      severity: 'high',
      tamper: edit((_, sandbox) => ({ vault_ids: [named(sandbox, 'vaults', 'team').id] })),
    },

    {
      path: 'budget.max_list_cost.amount',
      title: 'raised',
      severity: 'high',
      tamper: edit({ budget: budget('1000') }),
    },
    { path: 'budget.max_list_cost.amount', title: 'lowered', severity: 'low', tamper: edit({ budget: budget('60') }) },
    { path: 'budget.max_list_cost.amount', title: 'removed', severity: 'high', tamper: edit({ budget: null }) },
    {
      path: 'budget.max_list_cost.amount',
      title: 'added',
      spec: bare,
      severity: 'low',
      tamper: edit({ budget: budget('60') }),
    },
    { path: 'async_tools.type', tamper: edit({ async_tools: { type: 'disabled' } }) },
    { path: 'desired_status', title: 'paused', spec: bare, tamper: act('pause') },
    { path: 'desired_status', title: 'unpaused', spec: { ...bare, desired_status: 'paused' }, tamper: act('unpause') },
    ...metadataTampers(edit),
  ],
  runs: 6,
  specs: shape(
    {
      agent: oneOf({ ref: 'worker' }, { type: 'agent', id: { ref: 'spare' }, version: 1 }),
      environment_id: oneOf({ ref: 'box' }, { ref: 'yard' }),
      initial_events: fc.oneof(
        some([outcome, shape({ type: 'user.message', content: blocks })], 1),
        fc.tuple(text.map(say), shape({ type: 'system.message', content: [{ type: 'text', text: 'Be brief' }] })),
      ),
    },
    {
      name: label,
      description: orNull(text),
      schedule: orNull(
        shape({
          type: 'cron',
          expression: oneOf('0 9 * * 1-5', '*/15 0 1 JAN 7'),
          timezone: oneOf('UTC', 'Asia/Tokyo'),
        }),
      ),
      resources: some([
        shape(
          { type: 'github_repository', url: REPO, authorization_token: { secret: 'app' } },
          { checkout: oneOf(null, { type: 'commit', sha: 'abc' }), mount_path: oneOf(null, '/src') },
        ),
        shape({ type: 'github_repository', url: DOCS }),
        shape(file, { mount_path: '/rules.txt' }),
        shape(
          { type: 'memory_store', memory_store_id: { ref: 'notes' } },
          { access: oneOf(null, 'read_only', 'read_write'), instructions: text },
        ),
      ]),
      vault_ids: fc.shuffledSubarray([{ ref: 'team' }, { ref: 'shared' }]),
      budget: orNull(oneOf('50', '2500').map(budget)),
      async_tools: tagged('enabled', 'disabled'),
      desired_status: oneOf('active', 'paused'),
      metadata,
    },
  ),
})

describe('an applied deployment', () => {
  async function applied(subject) {
    const world = await createWorld()
    await prepare(world)
    const declaration = { kind: 'claude.deployment', name: 'subject', policy: { mode: 'auto' }, spec: subject }
    await world.declare([...alongside, declaration])
    await world.apply()
    await world.clock.advance(600_000)
    world.writes()
    return { world, id: await world.idOf(ADDRESS) }
  }

  it('keeps every repository token when one is rotated, or another resource is healed', async () => {
    const { world, id } = await applied(spec)
    const tokens = { [REPO]: 'second-app-value', [DOCS]: 'first-docs-value' }
    await world.setSecret('app', 'second-app-value')
    await world.scan()
    expect(world.sandbox.claude.secretsOf(id)).toEqual(tokens)

    await resource(1, { mount_path: '/x' })(world.sandbox, id)
    await world.apply()
    expect(world.sandbox.claude.secretsOf(id)).toEqual(tokens)
  })

  it.each(['active', 'paused'])(
    'is unhealthy after an error pause, and left so, when declared %s',
    async (desired_status) => {
      const { world, id } = await applied({ ...spec, desired_status })
      world.sandbox.claude.pauseWithError(id, 'vault_archived_error')
      const unhealthy = [{ type: 'unhealthy', message: expect.stringContaining('vault_archived_error') }]
      expect(await world.drift()).toMatchObject(unhealthy)

      await edit({ description: 'x' })(world.sandbox, id)
      expect((await world.apply()).remaining.filter(({ address }) => address === ADDRESS)).toMatchObject(unhealthy)
      expect(world.writes().map(({ path }) => path)).toEqual([`/v1/deployments/${id}`])
    },
  )

  it('is unhealthy from a failed run until the next one succeeds', async () => {
    const { world, id } = await applied(spec)
    world.sandbox.claude.failRun(id)
    expect(await world.drift()).toMatchObject([{ address: ADDRESS, type: 'unhealthy' }])
    world.sandbox.claude.fire(id)
    expect(await world.drift()).toEqual([])
  })

  it('reports a file that was deleted, and makes no second deployment', async () => {
    const { world } = await applied(spec)
    await world.sandbox.claude.call('DELETE', `/v1/files/${FILE}`)
    expect(await world.drift()).toMatchObject([{ type: 'missing', message: expect.stringContaining(FILE) }])
    expect(world.writes()).toEqual([])
  })
})
