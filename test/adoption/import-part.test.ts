import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { accept } from '../../shared/usecases/commands/accept.ts'
import { importTarget } from '../../shared/usecases/commands/import.ts'
import { importTerraform } from '../../shared/usecases/commands/import-terraform.ts'
import { terraformApply } from '../support/terraform.ts'
import { createWorld } from '../support/world.ts'
import { documents, files, LEAKED, MODEL, post, putSource, read, say } from './rig.ts'

const run = (world, request = {}) => importTarget(world.engine(), { dir: world.dir, target: 'prod', ...request })
const agent = (world, name, more = {}) => post(world, 'agents', { name, model: MODEL, ...more })
const namesIn = ({ resources }) => resources.map(({ address }) => address.split('.')[1]).sort()

async function vaultWithCredential(world, name) {
  const vault = await post(world, 'vaults', { display_name: name })
  const auth = { type: 'static_bearer', mcp_server_url: `https://${name}.example.com/mcp`, token: 'theirs' }
  await post(world, `vaults/${vault.id}/credentials`, { auth })
}

describe('import --kind and --match', () => {
  async function workspace(config = {}) {
    const world = await createWorld({ config })
    for (const name of ['support', 'Support (EU)', 'team/support-2', 'sales']) await agent(world, name)
    await post(world, 'memory_stores', { name: 'support' })
    await vaultWithCredential(world, 'acme')
    return world
  }

  it.each([
    [{ kinds: ['vault'] }, ['vault/acme']],
    [{ kinds: ['claude.vault', 'memory_store'] }, ['memory_store/support', 'vault/acme']],
    [{ kinds: ['agent'], match: ['SUPPORT'] }, ['agent/support', 'agent/support-eu', 'agent/team-support-2']],
    [{ match: ['support*'] }, ['agent/support', 'agent/support-eu', 'memory_store/support']],
    [{ match: ['*-2', 'sal?s'] }, ['agent/sales', 'agent/team-support-2']],
    [{ match: ['(eu)'] }, ['agent/support-eu']],
    [{ match: ['memstore_*'] }, ['memory_store/support']],
    [{ match: ['https://*.example.com/*'] }, ['credential/acme-example-com-mcp']],
    [{ match: ['!sales'] }, []],
    [{ match: ['[unclosed'] }, []],
  ])('takes only what %j chooses', async (filter, names) => {
    expect(namesIn(await run(await workspace(), filter))).toEqual(names)
  })

  it('leaves the rest for a later run, and no drift', async () => {
    const world = await workspace()
    await run(world, { kinds: ['credential'] })
    expect(namesIn(await run(world, { match: ['s'] }))).toHaveLength(5)
    expect(namesIn(await run(world))).toEqual(['vault/acme'])
    expect((await world.scan()).findings).toEqual([])
    expect(world.writes()).toEqual([])
  })

  it('names by id what shares its name with something that was not chosen', async () => {
    const world = await createWorld()
    const [, { id }] = [await agent(world, 'twin'), await agent(world, 'twin')]
    await run(world, { match: [id] })
    expect(await documents(world, 'declared/prod-agents.yaml')).toMatchObject([{ name: 'twin', id }])
  })

  it('looks into no vault unless credentials are wanted', async () => {
    const world = await workspace()
    await run(world, { kinds: ['agent', 'vault'] })
    expect(world.sandbox.requests.filter(({ path }) => path.includes('/credentials'))).toEqual([])
  })

  it('finds credentials in vaults that scans ignore', async () => {
    const world = await workspace({ policy: { unmanaged: { 'claude.vault': 'ignore' } } })
    expect(namesIn(await run(world, { kinds: ['credential'] }))).toEqual(['credential/acme-example-com-mcp'])
  })

  it('takes a Pistra source whole when its parts are not wanted', async () => {
    const world = await createWorld()
    await putSource(world, 'platform', 'max_body_bytes: 1024')
    expect(namesIn(await run(world, { target: 'gateway', kinds: ['source'] }))).toContain('source/platform')
  })

  it.each([
    ['halos.token', {}, 'target prod reads no kind halos.token: use one of claude.'],
    ['claude.agents', {}, 'did you mean claude.agent?'],
    ['vault', { targets: { prod: { kinds: ['claude.agent'] } } }, 'reads no kind vault: use one of claude.agent'],
  ])('refuses the kind %s before it reads anything', async (kind, config, message) => {
    const world = await createWorld({ config })
    await expect(run(world, { kinds: [kind] })).rejects.toThrow(message)
    expect(world.sandbox.requests).toEqual([])
  })

  it('adds that part of a Terraform state, and keeps what an earlier run took', async () => {
    const world = await createWorld()
    const { state, ids } = await terraformApply(world.sandbox, 'ippontech/anthropic')
    await world.write('prod.tfstate', state)
    const take = (filter) => importTerraform(world.engine(), { dir: world.dir, file: 'prod.tfstate', ...filter })
    expect(await take({ match: ['nothing'] })).toMatchObject({ files: [] })
    expect(namesIn(await take({ kinds: ['agent'], match: ['Lead'] }))).toEqual(['agent/lead'])

    await world.write('prod.tfstate', state.replaceAll(ids.agent_lead, 'agent_replaced'))
    const second = await take({ match: ['module.team.anthropic_vault.*'] })
    expect([namesIn(second), second.removed]).toEqual([['agent/lead', 'vault/team-main'], []])
  })
})

describe('import --split', () => {
  const LONG = 'Be kind.\n'.repeat(6)

  it('writes a file for each resource, and its long prompts beside it', async () => {
    const world = await createWorld()
    const { id } = await agent(world, 'Support', { system: LONG, description: 'Short' })
    await agent(world, 'sales', { system: 'Sell.\nBe brief.\n' })
    const box = await post(world, 'environments', { name: 'box' })
    const initial_events = [say('A'.repeat(401)), say('Go'), say(LONG)]
    await post(world, 'deployments', { name: 'nightly', agent: id, environment_id: box.id, initial_events })

    expect((await run(world, { split: true })).files.map((path) => path.replace('declared/prod-', ''))).toEqual([
      ...['agents/support.yaml', 'agents/support.system.md', 'agents/sales.yaml'],
      ...['deployments/nightly.yaml', 'deployments/nightly.text.md', 'deployments/nightly.text-2.md'],
      'environments/box.yaml',
    ])
    expect(await documents(world, 'declared/prod-agents/support.yaml')).toMatchObject([
      { name: 'Support', spec: { description: 'Short', system: { file: 'support.system.md' } } },
    ])
    expect((await world.scan()).findings).toEqual([])

    await post(world, `agents/${id}`, { system: `${LONG}Be brief.\n` })
    await accept(world.engine(), { dir: world.dir, address: 'prod/claude.agent/Support' })
    expect(await read(world, 'declared/prod-agents/support.system.md')).toBe(`${LONG}Be brief.\n`)
  })

  it.each([
    ['no last newline', LONG.trimEnd(), true],
    ['white space at both ends', `\n\t ${LONG} \n\n`, true],
    ['front matter and wide characters', `---\nname: 数据\u00a0🚀\n---\n${LONG}`, true],
    ['CRLF', LONG.replaceAll('\n', '\r\n'), false],
    ['a byte order mark', `\ufeff${LONG}`, false],
    ['a hidden character', `${LONG}\u202e`, false],
  ])('reads back a prompt with %s exactly', async (_name, system, isInFile) => {
    const world = await createWorld()
    await agent(world, 'support', { system })
    await run(world, { split: true })
    expect((await files(world))['declared/prod-agents/support.system.md']).toBe(isInFile ? system : undefined)
    const { resources } = await world.engine().declared.load()
    expect(resources.get('prod/claude.agent/support').spec.system).toBe(system)
  })

  it('keeps in the declaration what is not a prompt, and copies no credential', async () => {
    const world = await createWorld()
    const input_schema = { type: 'object', description: LONG }
    const tools = [{ type: 'custom', name: 'x', description: 'y', input_schema }]
    await agent(world, 'support', { system: LONG + LEAKED, metadata: { text: LONG }, tools })
    expect((await run(world, { split: true })).files).toEqual(['declared/prod-agents/support.yaml'])
    expect(JSON.stringify(await files(world))).not.toContain(LEAKED)
  })

  it('writes over no file, and keeps names apart that differ only in what a file name lacks', async () => {
    const world = await createWorld()
    await world.write('declared/prod-agents/a-b.system.md', 'Mine')
    for (const name of ['a.b', 'a_b']) await agent(world, name, { system: name + LONG })
    const { resources } = await run(world, { split: true })
    expect(resources.map(({ file }) => file.split('/').at(-1))).toEqual(['a-b-2.yaml', 'a-b-3.yaml'])
    expect(await read(world, 'declared/prod-agents/a-b.system.md')).toBe('Mine')
    expect((await world.scan()).findings).toEqual([])
  })

  it("takes its files back where their folder is another bundle's", async () => {
    const bundles = {
      ours: { path: 'declared', targets: ['prod'] },
      theirs: { path: 'declared/prod-agents', targets: ['prod'] },
    }
    const world = await createWorld({ config: { bundles } })
    await world.write('declared/prod-agents/.keep', '')
    await agent(world, 'support', { system: LONG })
    await post(world, 'vaults', { display_name: 'team' })
    await expect(run(world, { split: true, bundle: 'ours' })).rejects.toThrow(
      'bundle ours would not read declared/prod-agents/support.yaml',
    )
    expect(await readdir(join(world.dir, 'declared'), { recursive: true })).toEqual([
      'prod-agents',
      'prod-agents/.keep',
    ])
  })
})
