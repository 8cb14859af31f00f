import { randomUUID } from 'node:crypto'
import { describe, expect, it } from 'vitest'
import { DAY, HOUR, MINUTE } from '../../shared/core/duration.ts'
import { Secret } from '../../shared/core/secret.ts'
import { setSecret } from '../../shared/usecases/commands/change-secret.ts'
import { listSecrets } from '../../shared/usecases/queries/list-secrets.ts'
import { bearer, brief, heldBy, secret, vault } from '../support/declarations.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'

const [FIRST, SECOND, WRONG] = ['canary-right-first', 'canary-right-second', 'canary-wrong-paste']
const LOCATION = 'bundles/default/key'
const verify = { url: `${ENDPOINT}/auth.test`, expect: { '/ok': true } }

/** A service that answers 200 to everyone, as Slack does. */
async function verified(spec = {}, first = FIRST) {
  const world = await createWorld({ targets: ['prod'] })
  const service = { down: false, seenInStore: [] }
  const platforms = world.sandbox.fetch
  world.sandbox.fetch = async (url, init) => {
    if (!String(url).endsWith('/auth.test')) return platforms(url, init)
    service.seenInStore.push(await world.secret('key'))
    const ok = init.headers.Authorization.startsWith('Bearer canary-right')
    return service.down ? new Response('', { status: 503 }) : Response.json({ ok })
  }
  const declare = (more = {}) =>
    world.declare([secret('key', { verify, ...spec, ...more }), vault(), bearer('c', 'key')])
  await declare()
  if (first) await world.setSecret('key', first)
  await world.apply()
  async function paste(value: string) {
    const id = randomUUID()
    await world.runtime.secrets.stage(LOCATION, id, new Secret(value))
    await world.runtime.secrets.promote(LOCATION, id)
  }
  return { world, service, declare, paste, held: async () => (await heldBy(world, 'c')).token }
}

describe('a wrong value', () => {
  it('fails `secret set`, and is not stored', async () => {
    const { world, held } = await verified()
    await expect(world.setSecret('key', WRONG)).rejects.toThrow(/false at \/ok.*nothing was stored/)
    expect([world.runtime.secrets.values('bundles/'), await held()]).toEqual([[FIRST], FIRST])
  })

  it('in the store is reported once, is in no plan, and gives way to the right one', async () => {
    const { world, paste, held } = await verified()
    await paste(WRONG)
    expect((await world.scan()).remaining).toMatchObject([{ type: 'unhealthy', severity: 'high' }])
    expect((await world.apply()).plan.steps).toEqual([])
    world.clock.advance(HOUR)
    await world.scan()
    expect(world.events().filter(({ data }) => data.message.includes('not delivered'))).toHaveLength(1)
    expect(await held()).toBe(FIRST)

    await paste(SECOND)
    expect([(await world.scan()).remaining, await held()]).toEqual([[], SECOND])
  })

  it('in the store is not sent by an `apply` that comes before any scan', async () => {
    const { world, paste, held } = await verified()
    await paste(WRONG)
    expect([brief((await world.apply()).remaining), await held()]).toEqual([['unhealthy key'], FIRST])
  })

  it('is forgotten when the store goes back to the one before', async () => {
    const { world, paste } = await verified()
    const { id } = await world.runtime.secrets.current(LOCATION)
    await paste(WRONG)
    await world.scan()
    await world.runtime.secrets.promote(LOCATION, id)
    expect((await world.scan()).remaining).toEqual([])
  })

  it('from an issuer is never the first that a reader of the store sees', async () => {
    const { world, service } = await verified({ issuer: { type: 'random' } }, '')
    expect(new Set(service.seenInStore)).toEqual(new Set([undefined]))
    expect(world.runtime.secrets.values('bundles/')).toEqual([])
  })
})

describe('a right value in the store', () => {
  it('waits while the service is down, and is then delivered', async () => {
    const { world, service, paste, held } = await verified()
    service.down = true
    await paste(SECOND)
    expect([brief((await world.scan()).remaining), await held()]).toEqual([['unhealthy key'], FIRST])
    service.down = false
    world.clock.advance(5 * MINUTE)
    expect([(await world.scan()).remaining, await held()]).toEqual([[], SECOND])
  })

  it('is delivered as soon as a mistaken `verify` is corrected', async () => {
    const { world, declare, paste, held } = await verified()
    await declare({ verify: { ...verify, expect: { '/okay': true } } })
    await paste(SECOND)
    await world.scan()
    await declare()
    expect([(await world.scan()).remaining, await held()]).toEqual([[], SECOND])
  })
})

describe('an expiry that a person gives', () => {
  const set = (world, value: string, days: number, name = 'key') =>
    setSecret(world.engine(), { name }, new Secret(value, new Date(world.clock.now().getTime() + days * DAY)))

  it.each([FIRST, SECOND])('is the date of the reminder for %s', async (value) => {
    const { world } = await verified({ before: '7d' })
    await set(world, value, 30)
    world.clock.advance(22 * DAY)
    expect(await world.drift()).toEqual([])
    world.clock.advance(2 * DAY)
    expect(await world.drift()).toMatchObject([{ type: 'expiring', message: expect.stringContaining('2027-02-03') }])
  })

  it('outranks what the value says', async () => {
    const { world } = await verified({ verify: undefined })
    await set(world, JSON.stringify({ expires_at: '2030-01-01T00:00:00Z' }), 1)
    expect(await listSecrets(world.engine())).toMatchObject([{ expiresAt: expect.stringContaining('2027-01-05') }])
  })

  it('is refused once it has passed, and where nothing would remind of it', async () => {
    const { world } = await verified()
    await expect(set(world, SECOND, -1)).rejects.toThrow('has passed')
    await expect(set(world, SECOND, 1, 'other')).rejects.toThrow('nothing would remind you')
    expect(world.runtime.secrets.values('bundles/')).toEqual([FIRST])
  })
})
