import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { accept } from '../../shared/usecases/accept.ts'
import { importTarget } from '../../shared/usecases/import.ts'
import { importTerraform } from '../../shared/usecases/import-terraform.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'
import { documents, files, MODEL, mintToken, post, putSource, read, say } from './rig.ts'

const STATE = readFileSync('test/fixtures/terraform/terraform.tfstate', 'utf8')
const SHOWN = readFileSync('test/fixtures/terraform/show.json', 'utf8')
const GENERATED = 'declared/terraform-state.yaml'

async function run(world, content, { file = 'terraform.tfstate', ...request } = {}) {
  await world.write(
    file,
    typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content),
  )
  return importTerraform(world.engine(), { dir: world.dir, file, ...request })
}

const stateOf = (lineage, type, instances) => ({
  version: 4,
  lineage,
  resources: Object.entries(instances).map(([name, instance]) => ({
    mode: 'managed',
    type: `claude-managed-agents_${type}`,
    name,
    instances: [instance].flat(),
  })),
})
const vaults = (lineage, ...names) =>
  stateOf(
    lineage,
    'vault',
    Object.fromEntries(names.map((name) => [name, { attributes: { id: `vlt_${name}`, display_name: name } }])),
  )

/** Makes on the platforms what the fixtures describe, and gives the live id of each of theirs. */
async function terraformApply(world) {
  const ids = {}
  const make = async (id, path, body) => {
    ids[id] = (await post(world, path, body)).id
  }
  for (const number of [0, 1]) await make(`agent_worker${number}`, 'agents', { name: `Worker ${number}`, model: MODEL })
  await make('agent_lead', 'agents', {
    name: 'Lead',
    model: MODEL,
    description: 'Hands out work',
    system: 'Use the passphrase canary-in-prompt.',
    metadata: { team: 'platform', billing: 'canary-in-metadata' },
    mcp_servers: [{ type: 'url', name: 'tracker', url: 'https://mcp.example.com/canary-in-url' }],
    skills: [{ type: 'anthropic', skill_id: 'xlsx' }],
    tools: [
      { type: 'agent_toolset_20260401', configs: [{ name: 'bash', enabled: false }] },
      {
        type: 'mcp_toolset',
        mcp_server_name: 'tracker',
        default_config: { permission_policy: { type: 'always_allow' } },
      },
      {
        type: 'custom',
        name: 'lookup',
        description: 'Finds a ticket',
        input_schema: { type: 'object', properties: { id: { type: 'string', default: null } } },
      },
    ],
    multiagent: { type: 'coordinator', agents: [ids.agent_worker0, { type: 'self' }] },
  })
  const networking = { type: 'limited', allowed_hosts: ['pypi.org'], allow_package_managers: true }
  await make('env_box', 'environments', {
    name: 'box',
    config: { type: 'cloud', networking, packages: { pip: ['pandas'] } },
  })
  await make('memstore_notes', 'memory_stores', { name: 'Notes' })
  await make('vlt_team', 'vaults', { display_name: 'Team' })
  const upload = new FormData()
  upload.append('display_name', 'Triage')
  upload.append('files[]', new File(['---\nname: triage\ndescription: Sorts\n---\n'], 'triage/SKILL.md'))
  await make('skill_triage', 'skills', upload)
  await make('vcrd_tracker', `vaults/${ids.vlt_team}/credentials`, {
    display_name: 'Tracker',
    auth: { type: 'static_bearer', mcp_server_url: 'https://tracker.example.com/mcp', token: 'x' },
  })
  const refresh = {
    client_id: 'wiki',
    token_endpoint: 'https://wiki.example.com/token',
    scope: 'read',
    refresh_token: 'x',
  }
  await make('vcrd_wiki', `vaults/${ids.vlt_team}/credentials`, {
    display_name: 'Wiki',
    auth: {
      type: 'mcp_oauth',
      mcp_server_url: 'https://wiki.example.com/mcp',
      access_token: 'x',
      refresh: { ...refresh, token_endpoint_auth: { type: 'client_secret_post', client_secret: 'x' } },
    },
  })
  await make('depl_nightly', 'deployments', {
    name: 'Nightly',
    agent: ids.agent_worker1,
    environment_id: ids.env_box,
    vault_ids: [ids.vlt_team],
    schedule: { type: 'cron', expression: '0 3 * * *', timezone: 'UTC' },
    initial_events: [
      { type: 'user.define_outcome', description: 'A report', rubric: { type: 'text', content: 'Short' } },
      say('Go'),
    ],
    resources: [
      {
        type: 'github_repository',
        url: 'https://github.com/acme/app',
        authorization_token: 'x',
        checkout: { type: 'branch', name: 'main' },
      },
      { type: 'memory_store', memory_store_id: ids.memstore_notes, access: 'read_only' },
    ],
  })
  const token = {
    name: 'fleet-dashboard',
    role: 'viewer',
    ttl: '720h',
    owner: 'platform',
    scope: { rings: ['ring1-canary'] },
  }
  ids['0123456789abcdef'] = (await mintToken(world, token)).id
  await putSource(world, 'platform', 'profiles: [{ name: canary-in-document }]')
  await putSource(world, 'terraform', gateway('openai'))
  return ids
}

const gateway = (preset) => `max_body_bytes: 1048576
credentials: [{ name: openai-key, api_key: canary-in-body }]
providers: [{ name: openai, preset: ${preset}, credential: openai-key }]`

async function observing(text = STATE) {
  const world = await createWorld({ config: { policy: { mode: 'auto', prune: true } } })
  const ids = await terraformApply(world)
  const state = Object.entries(ids).reduce((result, [id, live]) => result.replaceAll(`"${id}"`, `"${live}"`), text)
  return { world, ids, state, imported: await run(world, state) }
}

const driftOf = async (world) =>
  (await world.drift()).map(({ address, changes }) => [address, ...changes.map(({ path }) => path)]).sort()

describe('import --terraform', () => {
  it.each([
    ['a state file', STATE],
    ['terraform show -json', SHOWN],
  ])('observes every resource in %s, offline, with no drift and no secret', async (_form, text) => {
    const { world, imported } = await observing(text)
    expect(world.sandbox.requests).toEqual([])
    expect(imported.resources.map(({ address }) => address.split('/').slice(1).join(' ')).sort()).toEqual([
      ...['claude.agent lead', 'claude.agent worker-0', 'claude.agent worker-1'],
      ...['claude.credential team-keys-mcp-tracker', 'claude.credential team-keys-mcp-wiki'],
      ...['claude.deployment nightly', 'claude.environment box', 'claude.memory_store notes', 'claude.skill triage'],
      ...['claude.vault team-main', 'halos.token dashboard', 'pistra.field limit'],
      ...['pistra.object openai', 'pistra.object openai_key', 'pistra.source platform'],
    ])
    expect(imported.skipped).toEqual([
      { what: 'random_password.admin', reason: expect.stringContaining('does not watch') },
    ])
    expect(imported.notes[0].message).toMatch(/sensitive.*system, mcp_servers\[tracker\].url, metadata.billing/)
    expect(JSON.stringify(imported) + (await read(world, GENERATED))).not.toContain('canary-')
    for (const { id, policy } of await documents(world, GENERATED))
      expect([typeof id, policy.mode]).toEqual(['string', 'observe'])

    expect((await world.scan()).findings).toEqual([])
    expect(world.writes()).toEqual([])
  })

  it('finds what has changed since Terraform last applied, and writes nothing', async () => {
    const { world, ids, state } = await observing()
    await post(world, `agents/${ids.agent_worker1}`, { version: 1, tools: [{ type: 'agent_toolset_20260401' }] })
    await post(world, `agents/${ids.agent_lead}`, { version: 1, metadata: { team: 'other' } })
    await putSource(world, 'terraform', gateway('azure'))
    await run(world, state)
    expect(await driftOf(world)).toEqual([
      ['gateway/pistra.object/openai', 'body.preset'],
      ['prod/claude.agent/lead', 'metadata.team'],
      ['prod/claude.agent/worker-1', 'tools[agent_toolset_20260401]'],
    ])
    expect(world.writes()).toEqual([])
  })

  it('sees no drift in what the provider cannot express', async () => {
    const { world, ids } = await observing()
    await world.scan()
    const { tools } = await world.sandbox.claude.call('GET', `/v1/agents/${ids.agent_lead}`)
    tools
      .find(({ type }) => type.startsWith('agent'))
      .configs.push({ name: 'web_fetch', allowed_domains: ['example.com'], max_content_tokens: 100 })
    tools.find(({ type }) => type === 'custom').permission_policy = { type: 'always_ask' }
    await post(world, `agents/${ids.agent_lead}`, { version: 1, tools, model: { id: MODEL, effort: 'low' } })
    await post(world, `environments/${ids.env_box}`, { description: 'Ours', metadata: { a: 'b' } })
    await post(world, `memory_stores/${ids.memstore_notes}`, { metadata: { a: 'b' } })
    await post(world, `vaults/${ids.vlt_team}/credentials/${ids.vcrd_wiki}`, { metadata: { a: 'b' } })
    await post(world, `deployments/${ids.depl_nightly}`, { async_tools: { type: 'enabled' } })
    expect(await driftOf(world)).toEqual([])
  })

  it('lets a change be accepted, with a warning and without copying what is sensitive', async () => {
    const { world, ids } = await observing()
    await post(world, `agents/${ids.agent_lead}`, { version: 1, metadata: { team: 'other' } })
    const before = await read(world, GENERATED)
    const { notes } = await accept(world.engine(), { dir: world.dir, address: 'prod/claude.agent/lead' })
    expect(await read(world, GENERATED)).toBe(before.replace('team: platform', 'team: other'))
    expect(notes).toEqual([expect.stringContaining('make it in Terraform too')])
  })

  it('lets go of what leaves the state without pruning it, so that import can take it over', async () => {
    const { world, state } = await observing()
    await world.scan()
    const smaller = JSON.parse(state)
    smaller.resources = smaller.resources.filter(({ name }) => name !== 'triage')
    expect((await run(world, smaller)).removed).toEqual(['prod/claude.skill/triage'])
    expect(await world.drift()).toEqual([])

    const { resources } = await importTarget(world.engine(), { dir: world.dir, target: 'prod' })
    expect(resources).toMatchObject([{ address: 'prod/claude.skill/Triage', observed: false }])
    expect((await run(world, state)).skipped.at(-1).reason).toContain('declared already, as prod/claude.skill/Triage')
    expect(await world.drift()).toEqual([])
    expect(world.writes()).toEqual([])
  })

  it('writes the same file again from the same state, whatever its form, path or BOM', async () => {
    const world = await createWorld()
    await run(world, STATE)
    const first = await read(world, GENERATED)
    await run(world, `\ufeff${STATE.replaceAll('\n', '\r\n')}`)
    expect(await read(world, GENERATED)).toBe(first)
    expect(await run(world, SHOWN, { file: 'tmp/x1.json' })).toMatchObject({ files: [GENERATED], removed: [] })
  })

  it('keeps a file for each state, even where two come by one path', async () => {
    const world = await createWorld()
    await run(world, vaults('one', 'a', 'b'))
    expect((await run(world, vaults('two', 'c'))).files).toEqual(['declared/terraform-state-2.yaml'])
    expect(await run(world, vaults('one', 'd'), { file: 'other.json' })).toMatchObject({
      files: [GENERATED],
      removed: ['prod/claude.vault/a', 'prod/claude.vault/b'],
    })
    await run(world, vaults('one'))
    expect(Object.keys(await files(world)).filter((path) => path.startsWith('declared/'))).toEqual([
      'declared/terraform-state-2.yaml',
    ])
  })

  it('never replaces a file that it did not make', async () => {
    const world = await createWorld()
    await world.declare('kind: claude.vault\nname: mine\n', GENERATED)
    await run(world, vaults('one', 'a'))
    expect(await read(world, GENERATED)).toBe('kind: claude.vault\nname: mine\n')
  })

  it('leaves out a whole field that is sensitive, and skips what cannot do without one', async () => {
    const agent = (id, attributes, hidden = []) => ({
      attributes: { id, name: id, model: MODEL, ...attributes },
      sensitive_attributes: hidden.map((value) => [{ type: 'get_attr', value }]),
    })
    const world = await createWorld()
    const { skipped } = await run(
      world,
      stateOf('one', 'agent', {
        labelled: [
          agent('a', { metadata: { 'canary-key': 'x' } }, ['metadata']),
          { ...agent('old'), deposed: '00000001' },
        ],
        nameless: agent('canary-id', {}, ['id']),
        archived: agent('c', { archived_at: '2026-01-01T00:00:00Z' }),
        garbled: agent('d', { tools: [{ type: 'custom', name: 'x', input_schema: '{canary-' }] }),
      }),
    )
    expect(await documents(world, GENERATED)).toMatchObject([
      { id: 'a', policy: { ignore: expect.arrayContaining(['metadata']) } },
    ])
    expect(skipped.map(({ reason }) => reason)).toEqual([
      'what identifies it is marked sensitive',
      'it is archived',
      'its attributes are not as this provider is known to write them',
    ])
    expect(await read(world, GENERATED)).not.toContain('canary-')
  })

  it('asks which target where a platform has several', async () => {
    const staging = { platform: 'claude', endpoint: ENDPOINT, token: { env: 'CLAUDE_KEY' } }
    const world = await createWorld({ config: { targets: { staging, gateway: null } } })
    await expect(run(world, STATE)).rejects.toThrow('could be on prod or staging: say which with --target')
    const { resources, skipped } = await run(world, STATE, { target: 'staging' })
    expect(new Set(resources.map(({ address }) => address.split('/')[0]))).toEqual(new Set(['staging', 'fleet']))
    expect(skipped[0].reason).toContain('has no pistra target')
  })

  it.each([
    ['UTF-16', Buffer.from(`\ufeff${STATE}`, 'utf16le'), 'is UTF-16'],
    ['UTF-16, big end first', Buffer.from(`\ufeff${STATE}`, 'utf16le').swap16(), 'is UTF-16'],
    ['Latin-1', Buffer.from('{"a":"é"}', 'latin1'), 'is not UTF-8'],
    ['a cut file', STATE.slice(0, STATE.indexOf('canary-') + 9), 'is not JSON, or is cut short'],
    ['an empty file', '', 'is empty'],
    ['a saved plan', 'PK\x03\x04', 'is a saved plan'],
    ['a plan', { format_version: '1.2', planned_values: {} }, 'is a plan'],
    ['an encrypted state', { encrypted_data: 'x' }, 'is encrypted'],
    ["a backend's settings", { version: 3, backend: {} }, 'only says where the state is kept'],
    ['an old state', { version: 3, modules: [] }, 'only version 4'],
    ['other JSON', { name: 'x' }, 'is not a Terraform state'],
  ])('names the cause for %s, and keeps what it made before', async (_name, content, cause) => {
    const world = await createWorld()
    await run(world, vaults('one', 'a'))
    const before = await read(world, GENERATED)
    await expect(run(world, content)).rejects.toThrow(new RegExp(`^terraform.tfstate (?!.*canary).*${cause}`))
    expect(await read(world, GENERATED)).toBe(before)
  })
})
