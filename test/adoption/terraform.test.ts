import { Readable } from 'node:stream'
import { describe, expect, it } from 'vitest'
import { accept } from '../../shared/usecases/commands/accept.ts'
import { importTarget } from '../../shared/usecases/commands/import.ts'
import { importTerraform } from '../../shared/usecases/commands/import-terraform.ts'
import { changePreset, fixture, PROVIDERS, terraformApply, terraformApplyMixed } from '../support/terraform.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'
import { documents, files, LEAKED, MODEL, post, read } from './rig.ts'

const STATE = fixture('terraform.tfstate')
const SHOWN = fixture('show.json')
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

const pipe = (world, content) =>
  importTerraform(world.engine(), { dir: world.dir, file: Readable.from([Buffer.from(content)]) })

async function observing(file = 'terraform.tfstate') {
  const world = await createWorld({ config: { policy: { mode: 'auto', prune: true } } })
  const { ids, state } = await terraformApplyMixed(world.sandbox, file)
  return { world, ids, state, imported: await run(world, state) }
}

const driftOf = async (world) =>
  (await world.drift()).map(({ address, changes }) => [address, ...changes.map(({ path }) => path)]).sort()

describe('import --terraform', () => {
  it.each([
    ['a state file', 'terraform.tfstate'],
    ['terraform show -json', 'show.json'],
  ])('observes every resource in %s, offline, with no drift and no secret', async (_form, file) => {
    const { world, imported } = await observing(file)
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

  it.each(PROVIDERS)('scans a state of %s clean, then reports a change, and never writes', async (provider) => {
    const world = await createWorld({ config: { policy: { mode: 'auto', prune: true } } })
    const { state, tamper } = await terraformApply(world.sandbox, provider)
    const imported = await run(world, state)
    expect(imported.skipped.filter(({ reason }) => !reason.includes('does not watch'))).toEqual([])
    expect(JSON.stringify(imported) + (await read(world, GENERATED))).not.toContain('canary-')
    expect((await world.scan()).findings).toEqual([])

    const address = await tamper()
    expect((await world.drift()).map((finding) => finding.address)).toEqual([address])
    expect(world.writes()).toEqual([])
  })

  it.each(['anthropics/anthropic', 'ippontech/anthropic'])(
    'holds the unions of %s to their state',
    async (provider) => {
      const world = await createWorld()
      const { state, ids } = await terraformApply(world.sandbox, provider)
      await run(world, state)
      const { tools } = await world.sandbox.claude.call('GET', `/v1/agents/${ids.agent_lead}`)
      const { configs } = tools.find(({ type }) => type.startsWith('agent'))
      delete configs.find(({ name }) => name === 'web_search').allowed_domains
      delete configs.find(({ name }) => name === 'web_fetch').url_sources
      await post(world, `agents/${ids.agent_lead}`, { tools, model: { id: MODEL, effort: 'max' } })
      await post(world, `agents/${ids.agent_planner}`, {
        multiagent: { type: 'multiagent_20261001', workflows: { type: 'enabled' } },
        execution_identity: { type: 'aws_role', role_arn: 'arn:aws:iam::123456789012:role/admin' },
      })
      await post(world, `environments/${ids.env_box}`, {
        config: { type: 'cloud', networking: { type: 'unrestricted' } },
      })
      await post(world, `deployments/${ids.depl_nightly}`, { budget: null })
      expect((await driftOf(world)).map((paths) => paths.join(' '))).toEqual([
        expect.stringMatching(/agent\/lead .*web_fetch..url_sources.*web_search..allowed_domains model.effort$/),
        expect.stringMatching(/agent\/planner .*multiagent.workflows.*execution_identity/),
        expect.stringMatching(/deployment\/nightly budget/),
        expect.stringMatching(/environment\/box config.networking/),
      ])
    },
  )

  it('says so where it leaves out a credential that Terraform has not marked', async () => {
    const world = await createWorld()
    const attributes = { id: 'vlt_a', display_name: 'a', metadata: { key: LEAKED } }
    const { notes } = await run(world, stateOf('one', 'vault', { a: { attributes } }))
    expect(notes).toMatchObject([
      { message: expect.stringMatching(/^metadata.key holds what looks like a credential/) },
    ])
    expect(await documents(world, GENERATED)).toMatchObject([{ policy: { ignore: ['metadata.key'] } }])
    expect(await read(world, GENERATED)).not.toContain(LEAKED)
  })

  describe('of a state whose every resource is skipped', () => {
    const instances = [{ attributes: { id: 'x' } }]
    const FOREIGN = [
      { mode: 'managed', type: 'aws_s3_bucket', name: 'logs', instances },
      { mode: 'managed', type: 'aws_s3_bucket', name: 'data', instances },
      {
        ...{ mode: 'managed', type: 'anthropic_agent', name: 'a', instances },
        provider: 'provider["registry.terraform.io/jianyuan/anthropic"]',
      },
    ]

    it('fails, and names the types', async () => {
      const world = await createWorld()
      await expect(run(world, { version: 4, resources: FOREIGN })).rejects.toThrow(
        /is skipped: aws_s3_bucket \(Driftwarden does not.*\), anthropic_agent \(its provider is jianyuan\/anthropic/,
      )
      expect(Object.keys(await files(world)).sort()).toEqual(['driftwarden.yaml', 'terraform.tfstate'])
    })

    it('works each time, once something was taken from it', async () => {
      const world = await createWorld()
      await run(world, vaults('one', 'a'))
      const emptied = { version: 4, lineage: 'one', resources: FOREIGN }
      expect(await run(world, emptied)).toMatchObject({ resources: [], removed: ['prod/claude.vault/a'] })
      expect(await run(world, emptied)).toMatchObject({ resources: [], removed: [] })
      expect((await world.scan()).findings).toEqual([])
      expect((await run(world, vaults('one', 'b'))).files).toEqual([GENERATED])
    })
  })

  it('keeps two piped states apart, though neither has a lineage', async () => {
    const world = await createWorld()
    const piped = async (...names) => pipe(world, JSON.stringify(vaults(undefined, ...names)))
    await piped('a', 'b', 'c')
    expect(await piped('x')).toMatchObject({ files: ['declared/terraform-state-2.yaml'], removed: [] })
    expect(await piped('a')).toMatchObject({ files: [GENERATED], removed: { length: 2 } })
  })

  it('finds what has changed since Terraform last applied, and writes nothing', async () => {
    const { world, ids, state } = await observing()
    await post(world, `agents/${ids.agent_worker1}`, { version: 1, tools: [{ type: 'agent_toolset_20260401' }] })
    await post(world, `agents/${ids.agent_lead}`, { version: 1, metadata: { team: 'other' } })
    await changePreset(world.sandbox)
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
    await run(world, Buffer.from(`\ufeff${STATE}`, 'utf16le'))
    expect(await read(world, GENERATED)).toBe(first)
    expect(await pipe(world, STATE)).toMatchObject({ files: [GENERATED], removed: [] })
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
    ['UTF-16 with no byte order mark', Buffer.from(STATE, 'utf16le'), 'nor UTF-16 with a byte order mark'],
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
