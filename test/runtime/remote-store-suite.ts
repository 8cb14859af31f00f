import { describe, expect, it } from 'vitest'
import { rollback } from '../../shared/usecases/commands/change-secret.ts'
import { bearer, brief, heldBy, secret, vault } from '../support/declarations.ts'
import { fakeClock } from '../support/fake-clock.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'
import { storeContract } from './store-contract.ts'

/** A place with no value yet, and how another program reads and writes it. */
export interface Place {
  store: string
  config?: object
  env?: object
  /** Requests that start with this leave the sandbox. */
  url?: string
  get(): Promise<string | undefined>
  put(value: string): Promise<unknown>
}

/** The contract, and the engine's use of a store that other programs share. There is no stack. */
export function remoteStoreSuite(create: () => Promise<Place>) {
  async function project(spec = {}) {
    const place = await create()
    // Ahead of the store's, so that nothing passes because the two happen to agree.
    const clock = fakeClock(new Date(Date.now() + 60_000).toISOString())
    const world = await createWorld({ targets: ['prod'], config: place.config, clock })
    Object.assign(world.env, place.env)
    const service = { refuses: false, seen: [] }
    const platforms = world.sandbox.fetch
    world.sandbox.fetch = async (url, init) => {
      if (place.url && String(url).startsWith(place.url)) return fetch(url, init)
      if (!String(url).endsWith('/auth.test')) return platforms(url, init)
      service.seen.push(await place.get())
      return Response.json({ ok: !service.refuses })
    }
    const verify = { url: `${ENDPOINT}/auth.test`, expect: { '/ok': true } }
    const declare = (more = {}) =>
      world.declare([secret('key', { store: place.store, verify, ...spec, ...more }), vault(), bearer('c', 'key')])
    await declare()
    return { world, place, service, declare, held: async () => (await heldBy(world, 'c')).token }
  }

  describe('keeps the contract', () =>
    storeContract(async () => {
      const engine = (await project()).world.engine()
      const { location } = (await engine.declared.load()).secrets.get('default/secret/key')
      return { store: engine.secrets, location }
    }))

  it('follows a value that is kept there, unless it is wrong, and writes nothing', async () => {
    const { world, place, service, held } = await project()
    await place.put('their-first-value')
    expect([(await world.apply()).remaining, await held()]).toEqual([[], 'their-first-value'])
    await place.put('their-second-value')
    expect([(await world.scan()).remaining, await held()]).toEqual([[], 'their-second-value'])
    service.refuses = true
    await place.put('their-wrong-value')
    expect([brief((await world.scan()).remaining), await held()]).toEqual([['unhealthy key'], 'their-second-value'])
    expect([await place.get(), world.runtime.secrets.values('bundles/')]).toEqual(['their-wrong-value', []])
  })

  it('publishes what is issued, and its readers never see a value before it is verified', async () => {
    const { world, place, service, held } = await project({ issuer: { type: 'random' } })
    await world.apply()
    const first = await place.get()
    await world.rotate('key')
    const second = await place.get()
    expect([service.seen, await held()]).toEqual([[undefined, first], second])

    service.refuses = true
    expect((await world.rotate('key')).rotations).toMatchObject([{ outcome: 'failed' }])
    expect([await place.get(), await held()]).toEqual([second, second])
    await world.settled(await rollback(world.engine(), { name: 'key' }))
    expect([await place.get(), await held()]).toEqual([first, first])
    expect(first).not.toBe(second)

    service.refuses = false
    await place.put('a-value-over-ours')
    expect([(await world.scan()).remaining, await held()]).toEqual([[], 'a-value-over-ours'])
  })

  it('takes over the value of a secret that moves there', async () => {
    const { world, place, declare } = await project({ issuer: { type: 'random' } })
    await declare({ store: undefined })
    await world.apply()
    world.writes()
    await declare()
    expect([(await world.scan()).remaining, world.writes()]).toEqual([[], []])
    expect(await place.get()).toBe(await world.secret('key'))
  })
}
