import { describe, expect, it } from 'vitest'
import type { Fields } from '../../../shared/core/data.ts'
import type { Live, Write } from '../../../shared/core/kind.ts'
import { connectPistra, documentOf, editSource, field, object, putSource, source } from './connect.ts'

const common = { kind: 'pistra.object', marker: '', files: async () => [] }
const budget = (name: string, body: Fields, source = 'ours') => ({ source, collection: 'budgets', name, body })
const create = (spec: Fields): Write => ({ ...common, op: 'create', spec })
const remove = (live: Live): Write => ({ kind: common.kind, op: 'remove', live, verb: 'remove' })
const update = (live: Live, spec: Fields, ...segments: string[]) => ({
  ...common,
  op: 'update' as const,
  live,
  spec,
  fields: new Set(segments.slice(0, 1)),
  differences: [{ path: segments.join('.'), segments, declared: undefined, live: undefined }],
})

async function gatewayWith(document: string | object) {
  const gateway = await connectPistra()
  const { sandbox, client, look, hooks } = gateway
  await putSource(sandbox, 'ours', document)
  const reader = look()
  return {
    ...gateway,
    lives: [...(await object.list(reader)), ...(await field.list(reader))] as [Live, Live, Live],
    whole: (await source.list(reader))[0] as Live,
    write: async (...writes: Write[]) => object.batch?.write(client, writes),
    puts: () =>
      sandbox.requests
        .filter(({ method }) => method !== 'GET')
        .map(({ path, status }) => `${path.split('/').at(-1)} ${status}`),
    /** Has a rival write between our read and our write. */
    race(times: number, edit: Parameters<typeof editSource>[2]) {
      hooks.beforeWrite = () => times-- > 0 && editSource(sandbox, 'ours', edit)
    },
  }
}

const TWO = {
  budgets: [
    { name: 'a', limit: 1, note: 'old' },
    { name: 'b', limit: 1 },
  ],
}

describe('writing objects and fields', () => {
  it("creates, updates and removes in one write, and keeps other writers' entries and comments", async () => {
    const { write, puts, lives, sandbox } = await gatewayWith(
      'budgets:\n- { name: a, limit: 1 }\n- { name: b }\n# Ask finance\n- { name: theirs }\nmax_body_bytes: 5',
    )
    const results = await write(
      update(lives[0], budget('a', { limit: 2 }), 'body', 'limit'),
      remove(lives[1]),
      create({ source: 'ours', name: 'default_provider', value: 'openai' }),
      create({ source: 'ours', collection: 'providers', name: 'openai', body: {} }),
    )
    expect(puts()).toEqual(['ours 200'])
    const ids = ['ours/budgets/a', undefined, 'ours/default_provider', 'ours/providers/openai']
    expect(results?.map((live) => live?.id)).toEqual(ids)
    expect(results?.[0]?.revision).toBe(2)
    expect(sandbox.pistra.document('ours')).toContain('# Ask finance')
    expect(documentOf(sandbox, 'ours')).toEqual({
      budgets: [{ name: 'a', limit: 2 }, { name: 'theirs' }],
      max_body_bytes: 5,
      default_provider: 'openai',
      providers: [{ name: 'openai' }],
    })
  })

  it('retries past a moved revision, and leaves what it did not set out to change as the rival left it', async () => {
    const { write, puts, lives, sandbox, race } = await gatewayWith(TWO)
    race(2, ({ budgets }) => {
      budgets[0].note = 'new'
      budgets[1].limit++
    })
    const results = await write(update(lives[0], budget('a', { limit: 9, note: 'old' }), 'body', 'limit'))
    expect(puts()).toEqual(['ours 409', 'ours 409', 'ours 200'])
    expect(results?.[0]?.spec.body).toEqual({ limit: 9, note: 'new' })
    expect(documentOf(sandbox, 'ours').budgets).toEqual([
      { name: 'a', limit: 9, note: 'new' },
      { name: 'b', limit: 3 },
    ])
  })

  it('gives up on a rival that always wins', async () => {
    const { write, puts, race } = await gatewayWith(TWO)
    race(Number.POSITIVE_INFINITY, ({ budgets }) => budgets[1].limit++)
    await expect(write(create(budget('c', {})))).rejects.toThrow('find that writer')
    expect(puts()).toHaveLength(6)
  })

  it('does not overwrite an object that a rival has just created', async () => {
    const { write, sandbox, race } = await gatewayWith(TWO)
    race(1, ({ budgets }) => budgets.push({ name: 'c', limit: 7 }))
    await expect(write(create(budget('c', { limit: 1 })))).rejects.toThrow('Someone else has just put budgets/c')
    expect(documentOf(sandbox, 'ours').budgets[2]).toEqual({ name: 'c', limit: 7 })
  })

  it('does not repeat a write whose reply was lost, and finds it done the next time', async () => {
    const { write, puts, sandbox } = await gatewayWith(TWO)
    sandbox.fault({ method: 'PUT', drop: 'after', times: 1 })
    await expect(write(create(budget('c', {})))).rejects.toMatchObject({ refused: false })
    expect(await write(create(budget('c', {})))).toMatchObject([{ id: 'ours/budgets/c' }])
    expect(puts()).toEqual(['ours 200'])
  })

  it("passes on the gateway's own message, and writes none of the batch", async () => {
    const { write, sandbox } = await gatewayWith(TWO)
    const provider = { source: 'ours', collection: 'providers', name: 'openai', body: { credential: 'nope' } }
    await expect(write(create(budget('c', {})), create(provider))).rejects.toThrow(
      '(openai): unknown credential "nope"',
    )
    expect(documentOf(sandbox, 'ours')).toEqual(TWO)
  })

  it('moves an object by deleting it first', async () => {
    const { write, puts, lives, sandbox } = await gatewayWith(TWO)
    const results = await write(update(lives[1], budget('b', { limit: 1 }, 'new'), 'source'))
    expect(puts()).toEqual(['ours 200', 'new 200'])
    expect(results).toMatchObject([{ id: 'new/budgets/b' }])
    expect(documentOf(sandbox, 'new')).toEqual({ budgets: [TWO.budgets[1]] })
  })

  it('puts an object back when its new source refuses it', async () => {
    const { write, lives, sandbox } = await gatewayWith(TWO)
    sandbox.fault({ method: 'PUT', path: /new$/, status: 403 })
    await expect(write(update(lives[1], budget('b', { limit: 1 }, 'new'), 'source'))).rejects.toThrow('403')
    expect(documentOf(sandbox, 'ours')).toEqual(TWO)
  })

  it('leaves a moved object in one source when the reply to its arrival is lost', async () => {
    const { write, lives, sandbox } = await gatewayWith(TWO)
    sandbox.fault({ method: 'PUT', path: /new$/, drop: 'after' })
    await expect(write(update(lives[1], budget('b', { limit: 1 }, 'new'), 'source'))).rejects.toThrow('half done')
    expect([documentOf(sandbox, 'ours').budgets, documentOf(sandbox, 'new').budgets].flat()).toEqual(TWO.budgets)
  })
})

describe('writing a whole source', () => {
  const spec = { name: 'ours', document: { max_body_bytes: 2 } }

  it.each(['before our read', 'after our read'])('never retries past a second writer who came %s', async (when) => {
    const { client, whole, puts, race, sandbox } = await gatewayWith({ max_body_bytes: 1 })
    const rival = (document: object) => Object.assign(document, { max_body_bytes: 7 })
    if (when === 'after our read') race(1, rival)
    else await editSource(sandbox, 'ours', rival)
    await expect(source.update?.(client, update(whole, spec, 'document'))).rejects.toThrow('find that writer')
    expect(puts().length).toBeLessThan(2)
    expect(documentOf(sandbox, 'ours')).toEqual({ max_body_bytes: 7 })
  })

  it('neither creates over, nor deletes, what a second writer has written', async () => {
    const { client, whole, puts, sandbox } = await gatewayWith({ max_body_bytes: 1 })
    await putSource(sandbox, 'ours', { max_body_bytes: 7 })
    await expect(source.create?.(client, { ...common, spec })).rejects.toThrow('find that writer')
    await expect(source.remove?.(client, { live: whole, verb: 'remove' })).rejects.toThrow('find that writer')
    expect(puts()).toEqual(['ours 409', 'ours 409'])
  })

  it('takes a 404 for deletion only where the list agrees', async () => {
    const { client, whole, sandbox } = await gatewayWith({})
    const removal = { live: whole, verb: 'remove' as const }
    sandbox.fault({ method: 'DELETE', status: 404, times: 1 })
    await expect(source.remove?.(client, removal)).rejects.toThrow('routes.delete_source')
    expect([await source.remove?.(client, removal), await source.remove?.(client, removal)]).toEqual([
      'remove',
      'remove',
    ])
  })
})
