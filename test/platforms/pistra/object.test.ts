import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import type { Sandbox } from '../../../sandbox/sandbox.ts'
import { pistra } from '../../../shared/platforms/pistra/platform.ts'
import { createWorld } from '../../support/world.ts'
import { faultsOf } from '../direct.ts'
import { describeKind } from '../kind-suite.ts'
import { deleteSource, documentOf, editSource, object, putSource } from './connect.ts'
import { blocks, names, spelt } from './specs.ts'

const editing = (edit: Parameters<typeof editSource>[2]) => (sandbox: Sandbox) => editSource(sandbox, 'ours', edit)

describeKind({
  platform: pistra,
  kind: 'pistra.object',
  spec: { source: 'ours', collection: 'mcp', name: 'tracker', body: { url: 'https://mcp.example.com', retries: 0 } },
  tampers: [
    {
      path: 'source',
      type: 'blocked',
      async tamper(sandbox) {
        const document = documentOf(sandbox, 'ours')
        await deleteSource(sandbox, 'ours')
        await putSource(sandbox, 'theirs', document)
      },
      async mend(sandbox, _id, world) {
        await deleteSource(sandbox, 'theirs')
        await world.apply()
      },
    },
    { path: 'collection', type: 'missing', tamper: editing((all) => Object.assign(all, { a2a: all.mcp, mcp: [] })) },
    { path: 'name', type: 'missing', tamper: editing(({ mcp }) => Object.assign(mcp[0], { name: 'other' })) },
    { path: 'body.retries', severity: 'low', tamper: editing(({ mcp }) => delete mcp[0].retries) },
    { path: 'body.added', severity: 'low', tamper: editing(({ mcp }) => Object.assign(mcp[0], { added: false })) },
    {
      path: 'body.url',
      severity: 'high',
      tamper: editing(({ mcp }) => Object.assign(mcp[0], { url: 'https://other.example.com' })),
    },
    {
      path: 'body.groups',
      title: 'an empty allow-list is dropped',
      spec: { source: 'ours', collection: 'access_rules', body: { groups: [] } },
      severity: 'high',
      tamper: editing(({ access_rules }) => delete access_rules[0].groups),
    },
  ],
  specs: fc.record({
    source: names,
    collection: fc.constantFrom('providers', 'credentials', 'budgets', 'profiles', 'mcp', 'a2a', 'access_rules'),
    name: fc.oneof(names, fc.constantFrom('a/b', 'Équipe 1', '007')),
    body: spelt(fc.oneof(blocks, fc.constant({}))),
  }),
  varied: ['source', 'collection', 'name', 'body'],
})

const declared = (collection: string, name: string, body?: object, source = 'ours') => ({
  kind: 'pistra.object',
  name,
  spec: { source, collection, body },
})
const provider = declared('providers', 'openai', { credential: 'key' })
const credential = declared('credentials', 'key', { api_key: '${secret:KEY}' })
const budget = declared('budgets', 'team', { limit: 1 })

describe('declared Pistra objects', () => {
  it("share a source with another writer in one write, and leave only that writer's entries unmanaged", async () => {
    const world = await createWorld()
    await putSource(world.sandbox, 'ours', '# Finance\nbudgets: [{ name: theirs }]')
    const fallback = { kind: 'pistra.field', name: 'default_provider', spec: { source: 'ours', value: 'openai' } }
    await world.declare([fallback, provider, credential, budget])
    await world.apply()
    expect(world.writes()).toHaveLength(1)
    expect(world.sandbox.pistra.document('ours')).toContain('# Finance')
    expect((await world.scan()).findings).toMatchObject([
      { type: 'unmanaged', address: expect.stringContaining('theirs') },
    ])
  })

  it('are written after what they use in other sources, and removed before it', async () => {
    const world = await createWorld()
    await world.declare([provider, declared('credentials', 'key', {}, 'vault'), budget])
    expect((await world.apply()).remaining).toEqual([])
    await world.declare([budget])
    await world.apply({ prune: true })
    expect(documentOf(world.sandbox, 'ours')).toEqual({ budgets: [{ name: 'team', limit: 1 }] })
    expect(documentOf(world.sandbox, 'vault')).toEqual({})
  })

  it('move when their source is changed', async () => {
    const world = await createWorld()
    await world.declare([budget])
    await world.apply()
    await world.declare([declared('budgets', 'team', { limit: 1 }, 'next')])
    await world.apply()
    expect([documentOf(world.sandbox, 'ours'), documentOf(world.sandbox, 'next')]).toEqual([
      {},
      { budgets: [{ name: 'team', limit: 1 }] },
    ])
    expect(await world.idOf('gateway/pistra.object/team')).toBe('next/budgets/team')
    expect(await world.drift()).toEqual([])
  })

  it('are never taken from a source that someone else put them in', async () => {
    const world = await createWorld()
    await putSource(world.sandbox, 'theirs', { budgets: [{ name: 'team', limit: 1 }] })
    await world.declare([budget])
    await world.apply()
    const { remaining } = await world.apply({ recreate: true, prune: true })
    const message = expect.stringContaining('budgets/team is in source theirs')
    expect(remaining).toContainEqual(expect.objectContaining({ type: 'blocked', message }))
    expect(world.writes()).toEqual([])
  })

  it('keep an ignored field as found when they heal', async () => {
    const world = await createWorld()
    await world.declare([
      { ...declared('budgets', 'team', { limit: 1, note: 'a' }), policy: { ignore: ['body.note'] } },
    ])
    await world.apply()
    await putSource(world.sandbox, 'ours', { budgets: [{ name: 'team', limit: 2, note: 'b' }] })
    await world.apply()
    expect(documentOf(world.sandbox, 'ours').budgets).toEqual([{ name: 'team', limit: 1, note: 'b' }])
  })

  it('are neither written nor alerted on again when reads lag the write that healed them', async () => {
    const world = await createWorld()
    await world.declare([{ ...budget, policy: { mode: 'auto' } }])
    await world.apply()
    await putSource(world.sandbox, 'ours', { budgets: [{ name: 'team', limit: 2 }] })
    await world.scan()
    expect(world.writes()).toHaveLength(2)
    const alerts = world.events().length

    world.sandbox.fault({ stale: true, times: 3 })
    expect(await world.drift()).toEqual([])
    expect(world.writes()).toEqual([])
    expect(world.events()).toHaveLength(alerts)
  })

  it('are not removed with a source that was once declared whole', async () => {
    const world = await createWorld()
    const document = { budgets: [{ name: 'team', limit: 1 }] }
    await world.declare([{ kind: 'pistra.source', name: 'ours', spec: { document } }])
    await world.apply()
    await world.declare([budget])
    await world.apply({ prune: true })
    expect(documentOf(world.sandbox, 'ours')).toEqual(document)
    expect(world.writes().map(({ method }) => method)).toEqual(['PUT'])
  })

  it('are not removed when their source comes to be declared whole', async () => {
    const world = await createWorld()
    const document = { budgets: [{ name: 'team', limit: 1 }] }
    await world.declare([budget])
    await world.apply()
    await world.declare([{ kind: 'pistra.source', name: 'ours', spec: { document } }])
    await world.apply({ prune: true })
    expect(documentOf(world.sandbox, 'ours')).toEqual(document)
    expect(world.writes()).toHaveLength(1)
  })

  it('with no body only have to exist, and are never written', async () => {
    const world = await createWorld()
    await world.declare([declared('providers', 'openai', undefined, 'platform')])
    expect((await world.apply()).remaining).toMatchObject([{ type: 'missing' }])
    await putSource(world.sandbox, 'platform', { providers: [{ name: 'openai', preset: 'openai' }] })
    await world.apply({ prune: true })
    expect(await world.drift()).toEqual([])
    expect(world.writes()).toEqual([])
  })

  it('cannot be declared in a source that is declared whole', async () => {
    const world = await createWorld()
    await world.declare([budget, { kind: 'pistra.source', name: 'ours', spec: { document: {} } }])
    await expect(world.apply()).rejects.toThrow('source ours')
  })
})

describe("an object's body", () => {
  const faultsIn = (body: unknown) => faultsOf(object, { source: 'a', collection: 'credentials', body }, 'key')
  const KEY = `sk-${'a1'.repeat(12)}`

  it.each([
    [{ api_key: 'hunter2' }, 'hunter2'],
    [{ headers: [{ Authorization: 'Basic aHVudGVyMg' }] }, 'aHVudGVyMg'],
    [{ url: 'https://me:hunter2@example.com' }, 'hunter2'],
    [`note: ${KEY}`, KEY],
    [`api_key: \${secret:KEY} # was ${KEY}`, KEY],
  ])('may hold no literal credential, which is not echoed: %j', (body, value) => {
    expect(faultsIn(body)).toContain('write ${secret:NAME}')
    expect(faultsIn(body)).not.toContain(value)
  })

  it.each([
    { api_key: '${secret:KEY}' },
    { authorization: 'Basic ${secret:KEY}' },
    { url: 'https://example.com?key=${secret:KEY}' },
    { secrets: 'block', max_tokens: '10M', credential: 'openai-key' },
    { name: 'key' },
  ])('may hold %j', (body) => {
    expect(faultsIn(body)).toBe('')
  })

  it('must be a mapping, and may not name another object', () => {
    expect([faultsIn('[a]'), faultsIn('')]).toEqual(Array(2).fill('write keys and values, or {} for none'))
    expect(faultsIn({ name: 'other' })).toContain('names another object than key')
  })
})
