import { beforeEach, describe, expect, it } from 'vitest'
import { MINUTE } from '../../shared/core/duration.ts'
import { connect } from '../../shared/engine/connect.ts'
import { withTarget } from '../../shared/engine/read-target.ts'
import { reconcileTarget } from '../../shared/engine/reconcile-target.ts'
import { everything } from '../../shared/reconcile/plan/permissions.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { queueHint } from '../../shared/usecases/commands/webhook.ts'
import { doctor } from '../../shared/usecases/queries/doctor.ts'
import { Network } from '../../shared/wiring/network.ts'
import { agent, bearer, brief, deployment, environment, tamper, vault } from '../support/declarations.ts'
import { goStreamless } from '../support/streamless.ts'
import { appliedWorld, createWorld, type World } from '../support/world.ts'

beforeEach(() => goStreamless())

const IGNORING = { policy: { unmanaged: { 'claude.vault': 'ignore' } } }

async function addVaults({ sandbox }: World, count: number): Promise<string[]> {
  const ids = []
  for (let n = 0; n < count; n++)
    ids.push((await sandbox.claude.call('POST', '/v1/vaults', { display_name: `customer ${n}` })).id)
  sandbox.requests.length = 0
  return ids
}

async function addCredential({ sandbox }: World, vault: string): Promise<string> {
  const auth = { type: 'static_bearer', mcp_server_url: 'https://theirs.example.com', token: 'theirs' }
  return (await sandbox.claude.call('POST', `/v1/vaults/${vault}/credentials`, { auth })).id
}

async function hear(world: World, data: object) {
  const queued = await queueHint(world.engine(), 'prod', { data })
  return world.settled({ queued })
}

const claudeReads = ({ sandbox }: World) => sandbox.requests.filter(({ path }) => path.startsWith('/v1/'))
const vaultsRead = (world: World) =>
  claudeReads(world).flatMap(({ path }) => /^\/v1\/vaults\/(\w+)\/credentials$/.exec(path)?.[1] ?? [])

describe('with `unmanaged: { claude.vault: ignore }`', () => {
  it('a scan beside 3,000 undeclared vaults takes at most 50 requests, and still sees drift', async () => {
    const secrets = { key: 'the-value-of-the-key' }
    const world = await appliedWorld([vault(), bearer('tracker', 'key')], { config: IGNORING, secrets })
    await addVaults(world, 3000)
    await tamper(world, 'credential', 'tracker', { display_name: 'Theirs' })
    const { findings } = await world.scan()
    expect(new Set(findings.map(({ address }) => address))).toEqual(new Set(['prod/claude.credential/tracker']))
    expect(claudeReads(world).length).toBeLessThanOrEqual(50)
  })

  it('credentials are read in the vaults that are declared, bound or named, and in no other', async () => {
    const world = await appliedWorld([vault('dropped'), agent('worker')], { config: IGNORING })
    const bound = await world.idOf('prod/claude.vault/dropped')
    const [byName, byId, ofCredential, ofDeployment, other] = await addVaults(world, 5)
    const tracker = bearer('tracker', 'key')
    await world.declare([
      vault('by-name', { spec: { display_name: 'customer 0' } }),
      vault('by-id', { id: byId }),
      { ...tracker, spec: { ...tracker.spec, vault_id: ofCredential } },
      agent('worker'),
      environment('box'),
      deployment('nightly', { vault_ids: [ofDeployment] }),
    ])
    const stranger = await addCredential(world, ofDeployment)
    await addCredential(world, other)
    const { findings } = await world.scan()
    expect(vaultsRead(world).sort()).toEqual([bound, byName, byId, ofCredential, ofDeployment].sort())
    expect(brief(findings.filter(({ type }) => type === 'unmanaged'))).toEqual([`unmanaged ${stranger}`])
  })

  it('a webhook opens a finding for a credential in a declared vault, and none for one in another', async () => {
    const world = await appliedWorld([vault()], { config: IGNORING })
    const [theirs] = await addVaults(world, 1)
    const created = async (vault_id: string) => ({
      type: 'vault_credential.created',
      vault_id,
      vault_credential_id: await addCredential(world, vault_id),
    })
    expect((await hear(world, { type: 'vault.created', vault_id: theirs })).remaining).toEqual([])
    expect((await hear(world, await created(theirs))).remaining).toEqual([])
    const ours = await created(await world.idOf('prod/claude.vault/team'))
    expect(brief((await hear(world, ours)).remaining)).toEqual([`unmanaged ${ours.vault_credential_id}`])
  })
})

describe('a webhook with only `data.id`', () => {
  it('has its resource read directly', async () => {
    const world = await appliedWorld([agent('worker')])
    const { id } = await tamper(world, 'agent', 'worker', { system: 'Be rude.' })
    world.sandbox.requests.length = 0
    expect(brief((await hear(world, { type: 'agent.updated', id })).remaining)).toEqual(['changed worker'])
    expect(claudeReads(world).map(({ path }) => path)).toEqual([`/v1/agents/${id}`])
  })

  it('about a credential leads to a full scan', async () => {
    const world = await appliedWorld([vault()])
    const id = await addCredential(world, await world.idOf('prod/claude.vault/team'))
    expect(brief((await hear(world, { type: 'vault_credential.created', id })).remaining)).toEqual([`unmanaged ${id}`])
  })
})

describe("Claude's pace of reads", () => {
  const QUIET = { policy: { unmanaged: 'ignore' } }

  async function timed(world: World, work: () => Promise<unknown>): Promise<number> {
    const start = world.clock.now().getTime()
    await work()
    return world.clock.now().getTime() - start
  }

  it('is 600 a minute after a burst of 300, and a reconcile holds the lease all the while', async () => {
    const world = await createWorld({ config: QUIET })
    await addVaults(world, 1500)
    const lapses: unknown[] = []
    async function fetch(url, init) {
      if (String(url).includes('/credentials')) {
        const { body } = await world.runtime.bucket.get('leases/targets/prod.json')
        const { until } = JSON.parse(new TextDecoder().decode(body))
        if (Date.parse(until) <= world.clock.now().getTime()) lapses.push(until)
      }
      return world.sandbox.fetch(url, init)
    }
    const engine = world.engine({ fetch })
    const target = (await engine.declared.config()).targets.get('prod')
    const elapsed = await timed(world, () => reconcileTarget(engine, target, { attended: true, covers: everything }))
    const floor = ((claudeReads(world).length - 300) / 600) * MINUTE
    expect(floor).toBeGreaterThan(2 * MINUTE)
    expect(elapsed).toBeGreaterThanOrEqual(floor)
    expect(elapsed).toBeLessThan(floor * 1.05)
    expect(lapses).toEqual([])
  })

  it('takes up no lease again for a read that outlives its look', async () => {
    const world = await createWorld()
    const engine = world.engine()
    const target = (await engine.declared.config()).targets.get('prod')
    const client = await withTarget(engine, target, (lease) => connect(engine, target, lease))
    const released = await world.runtime.bucket.get('leases/targets/prod.json')
    await target.platform.ping(client)
    expect(await world.runtime.bucket.get('leases/targets/prod.json')).toEqual(released)
  })

  it('allows the engines of one process one burst between them', async () => {
    const world = await createWorld({ config: QUIET })
    await addVaults(world, 200)
    const network = new Network()
    const scan = () => timed(world, () => scanNow(world.engine({ network })))
    expect(await scan()).toBe(0)
    expect(await scan()).toBeGreaterThan(10_000)
  })

  it('is in what `doctor` says that a scan costs', async () => {
    const world = await createWorld()
    await addVaults(world, 1500)
    await world.scan()
    const requests = claudeReads(world).length
    const checks = await doctor(world.engine(), {})
    expect(checks.find(({ name }) => name === 'target prod').detail).toContain(
      `a scan takes ${requests.toLocaleString('en')} requests, which is at least 2m at 600 requests a minute, and \`unmanaged: { claude.vault: ignore }\``,
    )
  })
})
