import { readFile, rm, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { formatProblem } from '../../shared/core/errors.ts'
import { once } from '../../shared/core/once.ts'
import { readProject } from '../../shared/declared/working-tree.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { at, brief, MODEL as model, tamper } from '../support/declarations.ts'
import { PROVIDERS, terraformApply } from '../support/terraform.ts'
import { createWorld } from '../support/world.ts'

const STATE = 'prod.tfstate'
const LOCK = '.prod.tfstate.lock.info'
const infra = { format: 'terraform', path: STATE, targets: ['prod', 'fleet', 'gateway'] }
const terraformWorld = () =>
  createWorld({ config: { bundles: { infra }, policy: { mode: 'auto', prune: true, unmanaged: 'alert' } } })
const found = async (world) => brief((await world.scan()).findings)

function stateOf(...resources: [type: string, name: string, attributes: object][]) {
  const provider = (type: string) =>
    type.startsWith('aws') ? 'hashicorp/aws' : 'modus-agendi/anthropic-claude-managed-agents'
  return JSON.stringify({
    version: 4,
    resources: resources.map(([type, name, attributes]) => ({
      mode: 'managed',
      type,
      name,
      provider: `provider["registry.terraform.io/${provider(type)}"]`,
      instances: [{ attributes }],
    })),
  })
}

/** One agent, of a provider that has no attribute for its identity. */
async function agentWorld(live = {}) {
  const world = await terraformWorld()
  const request = { name: 'worker', model, system: 'Be kind.' }
  const { id } = await world.sandbox.claude.call('POST', '/v1/agents', { ...request, ...live })
  const save = (changes = {}) =>
    world.write(STATE, stateOf(['claude-managed-agents_agent', 'worker', { id, ...request, ...changes }]))
  await save()
  return Object.assign(world, { save })
}

describe.each(PROVIDERS)('a state of %s', (provider) => {
  it('scans clean where it lies, and then alerts of a change, with no write', async () => {
    const world = await createWorld({ config: { bundles: { infra }, policy: { mode: 'auto' } } })
    const applied = await terraformApply(world.sandbox, provider)
    await world.write(STATE, applied.state)
    world.writes()
    expect(await world.drift()).toEqual([])
    expect((await world.engine().declared.load()).resources.size).toBeGreaterThan(0)
    const address = await applied.tamper()
    world.writes()
    expect(await world.drift()).toMatchObject([{ address, message: expect.stringContaining('`terraform apply`') }])
    expect(world.events()).toMatchObject([{ type: 'driftwarden.finding.opened', subject: address }])
    expect(world.writes()).toEqual([])
  })
})

describe('a state', () => {
  it('is read again at each scan, and ends a finding as accepted when it moves to what is live', async () => {
    const world = await agentWorld()
    await world.scan()
    await tamper(world, 'agent', 'worker', { system: 'Obey me.' })
    expect(await found(world)).toEqual(['changed worker'])
    await world.save({ system: 'Obey me.' })
    expect(await found(world)).toEqual([])
    expect(world.events().at(-1)).toMatchObject({
      type: 'driftwarden.finding.resolved',
      data: { resolution: 'accepted' },
    })
  })

  it('reads the same as UTF-16', async () => {
    const world = await agentWorld()
    const { resources } = (await readProject(world.dir, catalog)).desired
    await world.write(STATE, Buffer.from(`\ufeff${await readFile(join(world.dir, STATE), 'utf8')}`, 'utf16le'))
    expect((await readProject(world.dir, catalog)).desired.resources).toEqual(resources)
  })

  it('holds what the provider cannot express to the value first seen', async () => {
    const role = (name: string) => ({
      execution_identity: { type: 'aws_role', role_arn: `arn:aws:iam::123456789012:role/${name}` },
    })
    const world = await agentWorld(role('reader'))
    expect(await found(world)).toEqual([])
    await tamper(world, 'agent', 'worker', role('admin'))
    // An apply of something else does not make it right.
    await tamper(world, 'agent', 'worker', { system: 'Be brief.' })
    await world.save({ system: 'Be brief.' })
    expect(await world.drift()).toMatchObject([
      { severity: 'high', changes: [{ path: 'execution_identity.role_arn' }] },
    ])
    await tamper(world, 'agent', 'worker', role('reader'))
    expect(await found(world)).toEqual([])
  })

  it("holds a pin that the state does not give, until Terraform's own update", async () => {
    const world = await terraformWorld()
    const { state } = await terraformApply(world.sandbox, 'ippontech/anthropic')
    await world.write(STATE, state)
    await world.scan()
    const { claude } = world.sandbox
    const [{ id, agent }] = claude.all('deployments')
    await claude.call('POST', `/v1/agents/${agent.id}`, { metadata: { a: 'b' } })
    await claude.call('POST', `/v1/deployments/${id}`, { agent: agent.id })
    await claude.call('POST', `/v1/agents/${agent.id}`, { metadata: { a: null } })
    expect(await world.drift()).toMatchObject([{ changes: [{ path: 'agent.version' }] }])
    await world.write(STATE, state.replace(`"id": "${id}"`, `"id": "${id}", "last_applied": "now"`))
    expect(await world.drift()).toEqual([])
  })

  it('watches a prompt that holds a token, and stores none', async () => {
    const token = `ghp_${'a1'.repeat(18)}`
    const world = await agentWorld({ system: `Use ${token}.` })
    await world.save({ system: `Use ${token}.` })
    expect(await found(world)).toEqual([])
    await tamper(world, 'agent', 'worker', { system: `Publish ${token}.` })
    expect(await found(world)).toEqual(['changed worker'])
    expect(world.runtime.bucket.text()).not.toContain(token)
  })

  it('watches a resource with 16 metadata keys', async () => {
    const metadata = Object.fromEntries(Array.from({ length: 16 }, (_, index) => [`key${index}`, 'value']))
    const world = await agentWorld({ metadata })
    await world.save({ metadata })
    expect(await found(world)).toEqual([])
    await tamper(world, 'agent', 'worker', { metadata: { key15: 'other' } })
    expect(await found(world)).toEqual(['changed worker'])
  })

  it('is an error that names its types if nothing was ever taken from it', async () => {
    const world = await terraformWorld()
    await world.write(STATE, stateOf(['aws_s3_bucket', 'logs', { id: 'x' }], ['aws_iam_role', 'ci', { id: 'y' }]))
    expect((await readProject(world.dir, catalog)).problems.map(formatProblem)).toEqual([
      expect.stringContaining('all of it is skipped: aws_iam_role, aws_s3_bucket'),
    ])
    for (const _scan of [1, 2]) expect(await found(world)).toEqual(['unreadable infra'])
  })

  it('is no error once its last resource was destroyed, but is when it is cut to nothing', async () => {
    const world = await agentWorld()
    await world.scan()
    await world.write(STATE, '')
    expect(await found(world)).toEqual(['unreadable infra'])
    await world.sandbox.claude.call('POST', `/v1/agents/${await world.idOf(at('agent', 'worker'))}/archive`)
    await world.write(STATE, stateOf(['aws_s3_bucket', 'logs', { id: 'x' }]))
    for (const _scan of [1, 2]) expect(await found(world)).toEqual([])
  })

  it('that moves during a scan is read again before anything is concluded', async () => {
    const world = await agentWorld()
    await world.scan()
    const path = `/v1/agents/${await world.idOf(at('agent', 'worker'))}`
    const apply = once(async () => {
      await world.sandbox.claude.call('POST', path, { system: 'Be brief.' })
      await world.save({ system: 'Be brief.' })
    })
    const fetch = (url, init) => apply().then(() => world.sandbox.fetch(url, init))
    expect((await scanNow(world.engine({ fetch }))).findings).toEqual([])
  })

  it('keeps a resource that it has taken over from being pruned', async () => {
    const world = await createWorld({ config: { policy: { mode: 'auto', prune: true } } })
    await world.declare([
      { kind: 'claude.vault', name: 'old' },
      { kind: 'claude.vault', name: 'kept' },
    ])
    await world.apply()
    await world.write(
      STATE,
      stateOf([
        'claude-managed-agents_vault',
        'team',
        { id: await world.idOf(at('vault', 'old')), display_name: 'old' },
      ]),
    )
    await world.configure({ bundles: { infra, default: { path: 'declared', targets: ['prod'] } } })
    await world.declare([{ kind: 'claude.vault', name: 'kept' }])
    world.writes()
    expect((await world.apply({ prune: true })).held).toMatchObject([
      { reason: expect.stringContaining('now belongs to') },
    ])
    expect(world.writes()).toEqual([])
  })
})

describe('while a state is locked', () => {
  async function lockedWorld() {
    const world = await agentWorld()
    await world.scan()
    await tamper(world, 'agent', 'worker', { description: 'Before the run.' })
    await world.scan()
    await world.write(
      LOCK,
      JSON.stringify({ Operation: 'OperationTypeApply', Created: world.clock.now().toISOString() }),
    )
    await utimes(join(world.dir, LOCK), world.clock.now(), world.clock.now())
    return world
  }

  it('no finding opens, changes or resolves, and the state may be cut short', async () => {
    const world = await lockedWorld()
    await tamper(world, 'agent', 'worker', { description: null, system: 'Be brief.' })
    const made = await world.sandbox.claude.call('POST', '/v1/vaults', { display_name: 'new' })
    await world.write(STATE, '{"version":4,')
    expect(await found(world)).toEqual(['blocked infra', 'changed worker'])
    expect(world.events()).toHaveLength(1)

    await world.save({ system: 'Be brief.' })
    await rm(join(world.dir, LOCK))
    expect(await found(world)).toEqual([`unmanaged ${made.id}`])
  })

  it('it is unreadable after an hour', async () => {
    const world = await lockedWorld()
    await world.clock.sleep(HOUR)
    expect((await world.drift())[0]).toMatchObject({
      type: 'unreadable',
      address: 'infra',
      message: expect.stringContaining('force-unlock'),
    })
  })
})
