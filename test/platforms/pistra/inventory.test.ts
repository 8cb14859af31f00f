import { describe, expect, it } from 'vitest'
import { connectPistra, deleteSource, field, object, putSource, SOURCES, source } from './connect.ts'

const budget = (limit: number) => ({ budgets: [{ name: 'team', limit }] })
const bound = (revision?: number) => ({ 'pistra.object': [{ id: 'ours/budgets/team', revision }] })

async function gatewayServing(document: string) {
  const gateway = await connectPistra()
  const revision = await putSource(gateway.sandbox, 'ours', {})
  gateway.sandbox.fault({ path: `${SOURCES}/ours`, status: 200, body: { name: 'ours', revision, document } })
  return gateway
}

describe('reading a gateway', () => {
  it('takes one list and one read of each source, for all kinds', async () => {
    const { look, sandbox } = await connectPistra()
    await putSource(sandbox, 'ours', budget(1))
    await putSource(sandbox, 'theirs', { max_body_bytes: 9 })
    const reader = look()
    const ids = await Promise.all(
      [source, object, field].map(async (kind) => (await kind.list(reader)).map(({ id }) => id)),
    )
    expect(ids).toEqual([['ours', 'theirs'], ['ours/budgets/team'], ['theirs/max_body_bytes']])
    expect(sandbox.requests).toHaveLength(3)
  })

  it('reads again when a source lags our own write', async () => {
    const { look, sandbox } = await connectPistra()
    await putSource(sandbox, 'ours', budget(1))
    const revision = await putSource(sandbox, 'ours', budget(2))
    sandbox.fault({ stale: true, times: 3 })
    expect(await object.list(look(bound(revision)))).toMatchObject([{ revision, spec: { body: { limit: 2 } } }])
  })

  it('reads again when a source that we have just made is not there yet', async () => {
    const { look, sandbox } = await connectPistra()
    const revision = await putSource(sandbox, 'ours', budget(1))
    sandbox.fault({ stale: true, times: 3 })
    expect(await object.list(look(bound(revision)))).toHaveLength(1)
  })

  it('concludes nothing from a source that goes on lagging', async () => {
    const { look, sandbox } = await connectPistra()
    await putSource(sandbox, 'ours', budget(1))
    const revision = await putSource(sandbox, 'ours', budget(2))
    sandbox.fault({ stale: true })
    await expect(object.list(look(bound(revision)))).rejects.toThrow('as it was before its latest write')
  })

  it('takes a source for gone only when the list and a direct read agree', async () => {
    const { look, sandbox } = await connectPistra()
    await putSource(sandbox, 'ours', budget(1))
    sandbox.fault({ path: SOURCES, status: 200, body: { sources: null }, times: 1 })
    expect(await object.list(look(bound()))).toHaveLength(1)

    sandbox.fault({ path: `${SOURCES}/ours`, status: 404 })
    await expect(object.list(look(bound()))).rejects.toThrow(/lists source ours.*routes\.get_source/)
    await deleteSource(sandbox, 'ours')
    expect(await object.list(look(bound()))).toEqual([])
  })

  it.each([{ maintenancePage: true as const }, { status: 500 }, { status: 200, body: {} }])(
    'gives no partial list when one source answers %j',
    async (fault) => {
      const { look, sandbox } = await connectPistra()
      await putSource(sandbox, 'ours', budget(1))
      await putSource(sandbox, 'theirs', {})
      sandbox.fault({ path: `${SOURCES}/theirs`, ...fault })
      await expect(object.list(look())).rejects.toMatchObject({ name: 'RemoteError' })
    },
  )
})

describe('odd YAML from the gateway', () => {
  const laughs = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${`*k${n},`.repeat(9)}]`).join('\n')

  it.each([
    ['aliases that multiply', `k0: &k0 ha\n${laughs}`, 'repeated too often'],
    ['an alias inside its own anchor', 'auth: &loop { next: *loop }', /alias|nests too deep/],
    ['a flood of aliases', `k: &k ha\nauth: [${'*k,'.repeat(1001)}]`, 'over 1000 aliases'],
    ['an undefined alias', 'auth: *hunter2', 'alias is undefined'],
    ['deep nesting', `auth: ${'['.repeat(200)}${']'.repeat(200)}`, 'nests too deep'],
    ['a repeated key', 'auth: { a: hunter2 }\nauth: {}', 'duplicate key at line 2'],
    ['two documents', 'auth: { a: hunter2 }\n---\nauth: {}', 'multiple docs'],
    ['a list for a document', '[hunter2]', 'not a mapping'],
    ['a nameless object', 'credentials: [{ api_key: hunter2 }]', 'credentials is not a list of named objects'],
    ['an enormous document', `# ${'x'.repeat(4 * 1024 * 1024)}`, 'over 4 MiB'],
  ])('is refused, and not quoted: %s', async (_title, document, reason) => {
    const { look } = await gatewayServing(document)
    const { name, message } = await source.list(look()).catch((error) => error)
    expect(name).toBe('RemoteError')
    expect(message).toMatch(reason)
    expect(message).not.toContain('hunter2')
  })

  it('is only data where it has __proto__, tags, anchors or merges', async () => {
    const { look } = await gatewayServing(
      'budgets:\n- &a { name: a, __proto__: { polluted: 1 }, at: !!timestamp 2027-01-01 }\n- { <<: *a, name: b }',
    )
    const bodies = (await object.list(look())).map(({ spec }) => JSON.stringify(spec.body))
    expect(bodies).toEqual(Array(2).fill('{"__proto__":{"polluted":1},"at":"2027-01-01"}'))
    expect({}).not.toHaveProperty('polluted')
  })
})
