import { Ajv2020 } from 'ajv/dist/2020.js'
import { describe, expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { takePage } from '../../shared/http/api/paging.ts'
import { createRig, HTTP, READ, type Rig, WRITE } from './rig.ts'

const TRIAGE = 'prod/claude.agent/triage'
const READS = ['status', 'findings', 'resources', 'secrets', 'history', 'openapi.json']
const ACTIONS = {
  scan: { target: 'prod' },
  reconcile: { address: TRIAGE },
  rotate: { name: 'tracker-token' },
  revoke: { name: 'tracker-token', reason: 'pasted in a ticket' },
  silence: { address: TRIAGE, until: '4h', reason: 'known' },
  pause: { target: 'prod', reason: 'incident' },
  resume: { target: 'prod' },
}

async function drifted() {
  const rig = await createRig()
  await rig.tamper('triage', { system: 'Ramble.' })
  await rig.world.sandbox.claude.call('POST', '/v1/agents', { name: 'Stray Café', model: 'claude-opus-4-7' })
  await rig.world.sandbox.claude.call('POST', `/v1/vaults/${await rig.world.idOf('prod/claude.vault/team')}/archive`)
  await rig.world.scan()
  return rig
}

async function walk(rig: Rig, route: string, limit: number) {
  const items = []
  for (let cursor = ''; cursor !== null; ) {
    const { body } = await rig.get(`${route}?limit=${limit}${cursor && `&cursor=${cursor}`}`)
    expect(body.items.length).toBeLessThanOrEqual(limit)
    items.push(...body.items)
    cursor = body.next_cursor
  }
  return items
}

describe('tokens', () => {
  it('are not needed for /healthz, which works with a broken project too', async () => {
    const { app, world } = await createRig({ project: '' })
    await world.write('driftwarden.yaml', '{')
    expect(await (await app.request('/healthz')).json()).toEqual({ status: 'ok' })
  })

  it('are needed on every route, and a wrong one changes nothing', async () => {
    const rig = await createRig()
    const before = rig.footprint()
    for (const token of [null, '', 'wrong', WRITE.slice(0, -1), `${WRITE}x`, 'undefined']) {
      for (const route of [...READS, 'nope']) expect((await rig.get(route, token)).status).toBe(401)
      for (const [route, input] of Object.entries(ACTIONS)) {
        const { status, headers } = await rig.post(route, input, token)
        expect([status, headers.get('www-authenticate')]).toEqual([401, 'Bearer'])
      }
    }
    expect(rig.footprint()).toEqual(before)
  })

  it('of the read role read everything, and change nothing on a write route', async () => {
    const rig = await createRig()
    const before = rig.footprint()
    for (const route of READS) expect((await rig.get(route, READ)).status).toBe(200)
    for (const [route, input] of Object.entries(ACTIONS)) expect((await rig.post(route, input, READ)).status).toBe(403)
    expect(rig.footprint()).toEqual(before)
  })

  it.each([
    ['none is configured', undefined],
    ['they have no value', { read_token: { secret: 'never-set' }, write_token: { env: 'UNSET' } }],
  ])('let nobody in when %s', async (_, http) => {
    const rig = await createRig({ project: '', config: { http }, signInToken: '' })
    for (const token of ['', ' ', 'undefined', READ, WRITE]) expect((await rig.get('status', token)).status).toBe(401)
  })

  it('work one without the other', async () => {
    const rig = await createRig({ project: '' })
    await rig.world.configure({ http: { ...HTTP, write_token: { secret: 'never-set' } } })
    expect([(await rig.get('status', READ)).status, (await rig.get('status', WRITE)).status]).toEqual([200, 401])
  })

  it('are replaced as soon as their secret is', async () => {
    const rig = await createRig({ project: '' })
    await rig.world.setSecret('api-read', 'dummy-read-token-0009\n')
    expect((await rig.get('status', READ)).status).toBe(401)
    expect((await rig.get('status', 'dummy-read-token-0009')).status).toBe(200)
  })

  it('include the sign-in token, with the write role', async () => {
    const rig = await createRig({ project: '', config: { http: undefined }, signInToken: 'dummy-sign-in' })
    expect((await rig.post('scan', {}, 'dummy-sign-in')).status).toBe(202)
  })
})

describe('reading', () => {
  it('gives live ids, and secrets without their values', async () => {
    const { get, world } = await createRig()
    expect((await get('resources?kind=claude.credential')).body.items).toMatchObject([
      {
        id: await world.idOf('prod/claude.credential/tracker'),
        depends_on: ['prod/claude.vault/team'],
        secrets: ['default/secret/tracker-token'],
      },
    ])
    expect((await get('secrets?q=tracker')).body.items).toMatchObject([
      { generation: 1, next_rotation: expect.any(String), consumers: [{ behind: false }] },
    ])
    const everything = JSON.stringify(await Promise.all(READS.map((route) => get(route))))
    expect(world.runtime.secrets.values().filter((value) => everything.includes(value))).toEqual([])
  })

  it('filters and searches findings', async () => {
    const { get } = await drifted()
    const types = async (query: string) => (await get(`findings?${query}`)).body.items.map(({ type }) => type)
    expect(await types('severity=low')).toEqual(['changed'])
    expect(await types('type=unmanaged')).toEqual(['unmanaged'])
    expect(await types('address=prod/claude.vault')).toEqual(['missing'])
    expect(await types('address=pro')).toEqual([])
    expect(await types('bundle=default&address=prod/claude.agent')).toEqual(['changed'])
    expect(await types(`q=${encodeURIComponent(' CAFE\u0301  stray')}`)).toEqual(['unmanaged'])
  })

  it('gives the same items however small the pages', async () => {
    const rig = await drifted()
    for (const route of ['findings', 'resources', 'secrets', 'history']) {
      const whole = await walk(rig, route, 500)
      expect(whole.length).toBeGreaterThan(1)
      expect(await walk(rig, route, 1)).toEqual(whole)
    }
  })

  it('skips no item when an earlier one goes between two pages', () => {
    const { next_cursor: cursor } = takePage(['a', 'b', 'c', 'd'], String, { limit: 2 })
    expect(takePage(['c', 'd'], String, { limit: 2, cursor })).toEqual({ items: ['c', 'd'], next_cursor: null })
  })

  it('ends a page before it outgrows a Lambda reply', () => {
    const large = [...'abcdef'].map((key) => ({ key, text: 'x'.repeat(900_000) }))
    const { items, next_cursor } = takePage(large, ({ key }) => key, { limit: 100 })
    expect([items.length, typeof next_cursor]).toEqual([2, 'string'])
  })
})

describe('acting', () => {
  it('is recorded in the history under the role and the trace of the reply', async () => {
    const rig = await createRig()
    for (const [action, input] of Object.entries(ACTIONS)) {
      rig.world.clock.advance(1)
      const { trace } = (await rig.post(action, input)).body
      expect((await rig.get('history?limit=1')).body.items).toMatchObject([
        { type: 'driftwarden.audit', correlationid: trace, data: { action, actor: 'api:write' } },
      ])
    }
  })

  it('scans on request', async () => {
    const rig = await createRig()
    await rig.tamper('triage', { system: 'Ramble.' })
    expect((await rig.post('scan')).status).toBe(202)
    expect((await rig.settle()).remaining).toMatchObject([{ address: TRIAGE }])
  })

  it('holds back healing from pause to resume', async () => {
    const rig = await createRig()
    await rig.post('pause', ACTIONS.pause)
    expect((await rig.get('status')).body.targets).toContainEqual(
      expect.objectContaining({ name: 'prod', pause: expect.objectContaining({ reason: 'incident' }) }),
    )
    await rig.tamper('support', { system: 'Be rude.' })
    expect((await rig.world.scan()).remaining).toMatchObject([{ type: 'changed' }])
    await rig.post('resume', ACTIONS.resume)
    expect((await rig.world.scan()).remaining).toEqual([])
  })

  it('silences for a duration or until a time, and lifts a silence', async () => {
    const rig = await drifted()
    const silence = async (until: string) => {
      expect((await rig.post('silence', { ...ACTIONS.silence, until })).status).toBe(200)
      return (await rig.get(`findings?address=${TRIAGE}`)).body.items[0].silenced_until
    }
    expect(await silence('4h')).toBe(new Date(rig.world.clock.now().getTime() + 4 * HOUR).toISOString())
    expect(await silence('2027-02-01T10:00:00+01:00')).toBe('2027-02-01T09:00:00.000Z')
    expect(await silence('0s')).toBeUndefined()
  })
})

describe('a problem', () => {
  it('names its cause, and nothing changes', async () => {
    const rig = await createRig()
    const before = rig.footprint()
    const cases = [
      [rig.get('findings?severity=bad'), 400, 'severity'],
      [rig.get('findings?severty=low'), 400, 'severty'],
      [rig.get('findings?limit=501'), 400, 'limit'],
      [rig.get('findings?cursor=x'), 400, 'cursor'],
      [rig.get('history?cursor=x'), 422, 'cursor'],
      [rig.get('findings?bundle=defalt'), 422, 'did you mean default?'],
      [rig.get('nope'), 404, 'openapi.json'],
      [rig.get('pause'), 405, 'POST'],
      [rig.post('pause', '{target: prod}'), 400, 'JSON'],
      [rig.post('pause', { traget: 'prod' }), 400, 'traget'],
      [rig.post('pause', { target: '' }), 422, 'no target'],
      [rig.post('resume?target=prod'), 400, 'JSON body'],
      [rig.post('scan', { target: '__proto__' }), 422, 'no target'],
      [rig.post('revoke', { name: 'tracker-token', reason: ' ' }), 400, 'reason'],
      [rig.post('silence', { ...ACTIONS.silence, until: '2027-02-01 10:00' }), 400, 'zone'],
      [rig.post('silence', { ...ACTIONS.silence, until: '999999d999999d999999d' }), 400, 'until'],
      [rig.post('scan', '{}'.padEnd(1024 * 1024 + 1)), 413, '1 MiB'],
    ] as const
    for (const [reply, status, detail] of cases) {
      const { body, headers } = await reply
      expect(body).toMatchObject({ status, detail: expect.stringContaining(detail) })
      expect(headers.get('content-type')).toBe('application/problem+json')
    }
    expect(rig.footprint()).toEqual(before)
  })

  it('that nobody foresaw is told to the log alone, without the token', async () => {
    const rig = await createRig()
    rig.world.runtime.bucket.list = () => Promise.reject(new Error(`disk on fire near ${READ}`))
    const { status, body } = await rig.get('history')
    expect([status, body.detail.includes('fire')]).toEqual([500, false])
    expect(JSON.parse(rig.world.logs.at(-1))).toMatchObject({
      trace: body.trace,
      error: 'disk on fire near [redacted]',
    })
  })
})

describe('the OpenAPI document', () => {
  it('has every route that is not a page, and no other', async () => {
    const { app, get } = await createRig({ project: '' })
    const documented = Object.entries((await get('openapi.json')).body.paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
    )
    const served = app.routes
      .filter(({ method, path }) => method !== 'ALL' && /^\/(api|webhooks|healthz)/.test(path))
      .map(({ method, path }) => `${method} ${path.replace(':platform/:target', 'claude/{target}')}`)
    expect(documented.sort()).toEqual(served.sort())
  })

  it('describes every field of real requests and replies', async () => {
    const rig = await drifted()
    const { paths, components } = (await rig.get('openapi.json')).body
    const ajv = new Ajv2020({ validateFormats: false, allowUnionTypes: true })
    const closed = (schema: object) =>
      JSON.parse(JSON.stringify(schema), (_, node) =>
        node?.type === 'object' && node.properties ? { ...node, additionalProperties: false } : node,
      )
    const hold = (value: unknown, { content }) => {
      ajv.validate(closed(Object.values<{ schema: object }>(content)[0].schema), value)
      expect(ajv.errors).toBeNull()
    }
    for (const [route, input] of [...Object.entries(ACTIONS), ['pause', {}], ['pause', ACTIONS.pause]] as const) {
      const { requestBody, responses } = paths[`/api/v1/${route}`].post
      const { status, body } = await rig.post(route, input)
      hold(input, requestBody)
      hold(body, responses[status])
    }
    for (const route of READS.slice(0, -1))
      hold((await rig.get(route)).body, paths[`/api/v1/${route}`].get.responses[200])
    hold((await rig.get('status', null)).body, components.responses.Problem)
  })
})
