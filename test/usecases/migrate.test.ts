import { expect, it } from 'vitest'
import { published } from '../../shared/declared/published.ts'
import { readProject } from '../../shared/declared/working-tree.ts'
import { emptyPage, pageFrom, pageSchema, plainPage } from '../../shared/ledger/page.ts'
import { apply } from '../../shared/usecases/commands/apply.ts'
import { migrate } from '../../shared/usecases/commands/migrate.ts'
import { mergePage } from '../../shared/usecases/commands/migrate-pages.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { plan } from '../../shared/usecases/queries/plan.ts'
import { countsAsDrift } from '../../shared/usecases/queries/status.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { antWorld } from '../support/ant.ts'
import { brief, credential, tamper, vault } from '../support/declarations.ts'
import { memoryRuntime } from '../support/memory-runtime.ts'
import { appliedWorld, ENV, type World } from '../support/world.ts'

/** A stack may not name the environment. */
const FOR_STACK = {
  targets: { prod: { token: { secret: 'claude' }, webhook_key: undefined }, fleet: null, gateway: null },
  alerts: { ops: null },
}

async function moved(world: World) {
  const runtime = memoryRuntime(world.clock)
  const stack = world.engine({ runtime, declared: published({ bucket: runtime.bucket, catalog }) })
  const readSecrets = async () =>
    [...world.runtime.secrets.secrets].map(([location, { current, versions }]) => ({
      location,
      current,
      versions: [...versions.values()],
    }))
  const project = await readProject(world.dir, catalog)
  await migrate({ local: world.engine(), stack, name: 'driftwarden-test', project, readSecrets })
  return stack
}

it('refuses to leave a damaged page behind, and the project goes on as it was', async () => {
  const world = await appliedWorld([vault()])
  await world.configure(FOR_STACK)
  world.runtime.bucket.objects.set('ledger/targets/prod.json', { body: Buffer.from('{'), etag: 'damaged' })
  await expect(moved(world)).rejects.toThrow('ledger/targets/prod.json in the bucket is damaged')
  expect((await world.engine().ledger.read('service')).migratedTo).toBeUndefined()
})

it('never sends again a refresh token that a pruned credential has spent', async () => {
  const grant = credential('grant', {
    type: 'mcp_oauth',
    mcp_server_url: 'https://mcp.example.com/mcp',
    access_token: { secret: 'access' },
    refresh: {
      client_id: 'client',
      token_endpoint: 'https://mcp.example.com/token',
      token_endpoint_auth: { type: 'none' },
      refresh_token: { secret: 'refresh' },
    },
  })
  const secrets = { access: 'an-access-token-0001', refresh: 'a-refresh-token-0001' }
  const world = await appliedWorld([vault(), grant], { secrets })
  await world.declare([vault()])
  await world.apply({ prune: true })
  await world.configure(FOR_STACK)
  await world.setSecret('claude', ENV.CLAUDE_KEY)
  await world.declare([vault(), grant])
  const stack = await moved(world)
  world.writes()
  const { outcomes } = await apply(stack, await plan(stack, {}))
  expect([outcomes, world.writes()]).toMatchObject([[{ error: expect.stringContaining('refresh') }], []])
})

it('still holds a resource to what ant applied, while its file has an edit that is not applied', async () => {
  const world = await antWorld(FOR_STACK)
  await world.setSecret('claude', ENV.CLAUDE_KEY)
  const network = (host: string) => ({ type: 'cloud', networking: { type: 'limited', allowed_hosts: [host] } })
  const text = (host: string) => JSON.stringify({ config: network(host) })
  const file = './environments/box.json'
  await world.antApply(file, 'environment', text('a.example.com'), { name: 'box', config: network('a.example.com') })
  await world.scan()
  await world.write(file, text('b.example.com'))
  await tamper(world, 'environment', 'box', { config: network('c.example.com') })
  const drift = (await scanNow(await moved(world))).findings.filter(countsAsDrift)
  expect(brief(drift)).toEqual(['changed box'])
  expect(JSON.stringify(drift[0].changes)).toContain('a.example.com')
})

it("takes in every key of a page but its write ids, its comparisons and where it moved to, and keeps the stack's own entries", () => {
  const pageOf = (side: string) => {
    const entry = { id: side, at: side, address: side, event: { id: side } }
    const keys = Object.entries(pageSchema.shape).map(([key, schema]) => {
      if (key === 'migratedTo') return [key, side]
      if (schema.safeParse([side]).success) return [key, [side]]
      return [key, schema.safeParse([]).success ? [entry] : { [side]: entry }]
    })
    return pageFrom(Object.fromEntries(keys))
  }
  const draft = pageOf('stack')
  for (const _ of [1, 2]) mergePage(draft, pageOf('local'))
  const { writes, migratedTo, comparisons, revision, readAt, ...merged } = plainPage(draft)
  expect([comparisons, revision, readAt].flatMap(Object.keys)).toEqual(['stack', 'stack', 'stack'])
  expect([writes, migratedTo]).toEqual([['stack'], 'stack'])
  for (const [key, section] of Object.entries(merged)) expect(Object.keys(section), key).toHaveLength(2)

  const empty = emptyPage()
  mergePage(empty, emptyPage())
  expect(empty).toEqual(emptyPage())
})
