import { randomUUID } from 'node:crypto'
import { beforeEach, expect, it } from 'vitest'
import type { SecretStore } from '../../shared/core/runtime.ts'
import { Secret } from '../../shared/core/secret.ts'

export async function setValue(store: SecretStore, location: string, text: string) {
  const version = randomUUID()
  await store.stage(location, version, new Secret(text))
  await store.promote(location, version)
  return version
}

/** What the engine may assume of every secret store. `create` gives a location that has no value yet. */
export function storeContract(create: () => Promise<{ store: SecretStore; location: string }>) {
  let store: SecretStore
  let location: string
  beforeEach(async () => {
    ;({ store, location } = await create())
  })
  const value = async (at: string, version?: string) => (await store.read(at, version))?.reveal()
  const set = (at: string, text: string) => setValue(store, at, text)

  it('knows nothing of a secret or version that was never stored', async () => {
    expect(await store.current(location)).toBeUndefined()
    expect(await value(location)).toBeUndefined()
    await set(location, 'one')
    expect(await value(location, randomUUID())).toBeUndefined()
  })

  it('keeps a staged value out of use until it is promoted', async () => {
    const first = await set(location, 'one')
    const second = randomUUID()
    await store.stage(location, second, new Secret('two'))
    expect(await store.current(location)).toEqual({ id: first, createdAt: expect.any(Date) })
    expect([await value(location), await value(location, second)]).toEqual(['one', 'two'])

    await store.promote(location, second)
    expect((await store.current(location))?.id).toBe(second)
    expect([await value(location), await value(location, first)]).toEqual(['two', 'one'])
  })

  it('lists every version, oldest first, whichever is current', async () => {
    expect(await store.versions(location)).toEqual([])
    const ids = [await set(location, 'one'), await set(location, 'two'), await set(location, 'three'), randomUUID()]
    await store.stage(location, ids[3], new Secret('four'))
    await store.promote(location, ids[1])
    expect(await store.versions(location)).toEqual(ids.map((id) => ({ id, createdAt: expect.any(Date) })))
  })

  it('lets each step be repeated', async () => {
    const first = await set(location, 'one')
    const second = randomUUID()
    for (const _ of [1, 2]) await store.stage(location, second, new Secret('two'))
    for (const _ of [1, 2]) await store.promote(location, second)
    expect([await value(location), await value(location, first)]).toEqual(['two', 'one'])
  })

  it('goes back to an older version, and on again', async () => {
    const first = await set(location, 'one')
    await set(location, 'two')
    await store.promote(location, first)
    expect(await value(location)).toBe('one')
    await set(location, 'three')
    expect(await value(location)).toBe('three')
  })

  it('refuses to promote a version that it does not hold', async () => {
    await set(location, 'one')
    await expect(store.promote(location, randomUUID())).rejects.toThrow(location)
  })

  it('keeps a value exactly', async () => {
    const text = ' -----BEGIN KEY-----\r\n"é" 🔑\n'
    await set(location, text)
    expect(await value(location)).toBe(text)
  })

  it('keeps the text of a JSON value', async () => {
    const text = '{ "b": 12345678901234567890, "a": "x" }'
    const version = await set(location, text)
    expect([await value(location), (await store.sweep([location])).get(location)?.id]).toEqual([text, version])
  })
}
