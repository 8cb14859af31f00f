import { afterEach, describe, expect, it, vi } from 'vitest'
import { KEYS } from '../../../sandbox/sandbox.ts'
import { RemoteError, UserError } from '../../../shared/core/errors.ts'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { direct, kindOf, model, skillFolder } from './direct.ts'

afterEach(() => {
  vi.unstubAllEnvs()
  vi.restoreAllMocks()
})

async function watched(settings) {
  const seen = []
  const fetch = (url, init, sandbox) => {
    seen.push({ url: String(url), headers: Object.fromEntries(init.headers) })
    return sandbox.fetch(url, init)
  }
  return { seen, ...(await direct({ settings, fetch })) }
}

describe('the Claude client', () => {
  it('takes nothing from ANTHROPIC_* variables, and logs nothing', async () => {
    vi.stubEnv('ANTHROPIC_BASE_URL', 'http://127.0.0.1:10/ambient')
    vi.stubEnv('ANTHROPIC_API_KEY', 'ambient')
    vi.stubEnv('ANTHROPIC_AUTH_TOKEN', 'ambient')
    vi.stubEnv('ANTHROPIC_PROFILE', 'ambient')
    vi.stubEnv('ANTHROPIC_WORKSPACE_ID', 'ambient')
    vi.stubEnv('ANTHROPIC_CUSTOM_HEADERS', 'x-extra: ambient\nAuthorization: ambient\nanthropic-workspace-id: ambient')
    vi.stubEnv('ANTHROPIC_LOG', 'debug')
    const logs = ['debug', 'info', 'warn', 'error'].map((level) => vi.spyOn(console, level))

    // The in-process sandbox answers for every host, so the default endpoint is never reached.
    const { client, seen } = await watched({ endpoint: undefined })
    await claude.ping(client, ['claude.agent'])
    expect(seen).toMatchObject([
      {
        url: expect.stringMatching(/^https:\/\/api\.anthropic\.com\/v1\/agents\?/),
        headers: { authorization: `Bearer ${KEYS.claude}` },
      },
    ])
    expect(JSON.stringify(seen)).not.toContain('ambient')
    expect(seen[0].headers).not.toHaveProperty('anthropic-workspace-id')
    for (const log of logs) expect(log).not.toHaveBeenCalled()
  })

  it.each([
    'Authorization: Bearer ambient',
    ' anthropic-beta : ambient\r\nANTHROPIC-VERSION: ambient',
    'Anthropic-Workspace-Id: ambient\nx-api-key: ambient',
    'not a name: ambient\nno colon',
  ])('sends the same headers under ANTHROPIC_CUSTOM_HEADERS=%j', async (lines) => {
    const sent = async () => {
      const { client, seen } = await watched({ workspace_id: 'wrkspc_sandbox' })
      await claude.ping(client, ['claude.agent'])
      return seen.map(({ headers }) => headers)
    }
    const usual = await sent()
    vi.stubEnv('ANTHROPIC_CUSTOM_HEADERS', lines)
    expect(await sent()).toEqual(usual)
    expect(usual).toMatchObject([{ authorization: `Bearer ${KEYS.claude}` }])
  })

  it('sends nothing on connecting, then names its workspace in each request, an upload included', async () => {
    const { create, seen } = await watched({ workspace_id: 'wrkspc_sandbox' })
    expect(seen).toEqual([])
    await create('skill', { content: { dir: 'x' } }, skillFolder())
    expect(seen).toMatchObject([{ headers: { 'anthropic-workspace-id': 'wrkspc_sandbox' } }])
  })

  it('knows its workspace once a reply has named it', async () => {
    const { sandbox, client, look } = await direct()
    sandbox.claude.workspaceId = 'wrkspc_01Theirs'
    expect(claude.workspaceOf(client)).toBeUndefined()
    await kindOf('vault').list(look())
    expect(claude.workspaceOf(client)).toBe('wrkspc_01Theirs')
  })

  it.each([
    [{ token: 'sk-ant-literal' }],
    [{ token: { env: 'KEY' }, endpoint: 'http://example.com' }],
    [{ token: { env: 'KEY' }, workspace_id: 'a\nb' }],
  ])('refuses the settings %j', (settings) => {
    expect(claude.settings.safeParse(settings).success).toBe(false)
  })

  it.each([408, 409, 429, 500, 529])('gives a %i as a RemoteError, and never sends the write again', async (status) => {
    const { sandbox, create, sent } = await direct()
    sandbox.fault({ status, headers: { 'x-should-retry': 'true' } })
    const error = await create('agent', { model }).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(RemoteError)
    expect(error).toMatchObject({ status, message: expect.stringContaining('was told to answer') })
    expect(sent()).toHaveLength(1)
  })

  it.each([new RemoteError('the request timed out'), new RemoteError('redirect', 307), new UserError('lease lost')])(
    'lets "%s" from the connection out as it was',
    async (error) => {
      const { create } = await direct({ fetch: () => Promise.reject(error) })
      await expect(create('vault', {})).rejects.toBe(error)
    },
  )
})

describe.each(claude.kinds.map((kind) => [kind.name, kind]))('reading %s', (name, kind) => {
  const id = name === 'claude.credential' ? 'vlt_1/vcrd_1' : 'some_1'
  const json = { 'content-type': 'application/json' }

  it.each([
    ['a maintenance page', { maintenancePage: true }],
    ['an empty reply', { status: 200 }],
    ['broken JSON', { status: 200, body: '{"data": [', headers: json }],
    ['JSON of another shape', { status: 200, body: { ok: true } }],
    ['items of another shape', { status: 200, body: { id: 'x', data: [{ id: 'x' }] } }],
    ['a list that stops short', { status: 200, body: { data: [], has_more: true } }],
    ["a proxy's 404 page", { status: 404, body: '<h1>Not found</h1>' }],
    ["a proxy's 404 in JSON", { status: 404, body: { message: 'Not Found' } }],
    ['a refused key', { status: 401 }],
  ])('throws on %s', async (_, fault) => {
    const { sandbox, look } = await direct()
    sandbox.fault(fault)
    await expect(kind.list(look())).rejects.toBeInstanceOf(RemoteError)
    await expect(kind.get(look(), id)).rejects.toBeInstanceOf(RemoteError)
  })

  it('gives undefined where the API itself says that there is no such thing', async () => {
    expect(await kind.get((await direct()).look(), id)).toBeUndefined()
  })
})

it('takes a create that was answered with a maintenance page as unclear, not refused', async () => {
  const { sandbox, create } = await direct()
  sandbox.fault({ maintenancePage: true })
  await expect(create('vault', {})).rejects.toMatchObject({ name: 'RemoteError', refused: false })
})

it("says how a credential's id is written", async () => {
  await expect(kindOf('credential').get((await direct()).look(), 'vcrd_1')).rejects.toThrow('VAULT_ID/CREDENTIAL_ID')
})
