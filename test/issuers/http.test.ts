import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { createIssuer } from '../../examples/http-issuer/server.ts'
import { http } from '../../shared/issuers/http.ts'
import { BASE, intent, NOW, rig } from './rig.ts'

const KEY = `whsec_${btoa('a dummy key for the example issuer')}`
const settings = { url: `${BASE}/tokens?code=hunter2`, key: { secret: 'key' }, parameters: { role: 'reader' } }
const open = (serve, key = KEY) => rig(http, settings, { secrets: { key }, serve })

test.each([KEY, 'plain text will do too'])('the same intent gets the same value, with the key %j', async (key) => {
  const server = createIssuer(key, () => NOW)
  const { issuer } = open(server.fetch, key)
  const [first, again] = [await issuer.issue(intent()), await issuer.issue(intent())]
  expect(issuer.repeatable).toBe(true)
  expect(again.value.reveal()).toBe(first.value.reveal())
  expect(server.live()).toEqual([first.value.reveal()])
  expect(first.value.expiresAt - NOW).toBe(86_400_000)
})

test('calls are as the manual says, and a revoke cannot be taken for a repeat of its issue', async () => {
  const { issuer, requests } = open(createIssuer(KEY).fetch)
  await issuer.issue(intent('abc'))
  await issuer.revoke({ id: 'abc' })
  const common = { id: 'abc', address: 'default/secret/token', parameters: { role: 'reader' } }
  expect(
    requests.map(({ headers, body }) => [headers['webhook-id'], headers['idempotency-key'], JSON.parse(body)]),
  ).toEqual([
    ['issue_abc', 'abc', { action: 'issue', ...common }],
    ['revoke_abc', undefined, { action: 'revoke', ...common }],
  ])
})

test('a JSON value keeps every digit of a long number', async () => {
  const { issuer } = open(async () => new Response('{ "value": {\n "id": 1234567890123456789, "key": "a \\" b" } }'))
  expect((await issuer.issue(intent('abc'))).value.reveal()).toBe('{"id":1234567890123456789,"key":"a \\" b"}')
})

test('a value whose reply was lost is revoked by its intent alone', async () => {
  const server = createIssuer(KEY)
  const kept = await open(server.fetch).issuer.issue(intent('kept'))
  const losing = open(async (request) => {
    await server.fetch(request)
    throw new TypeError('fetch failed')
  })
  await expect(losing.issuer.issue(intent('lost'))).rejects.toMatchObject({ refused: false })
  expect(server.live()).toHaveLength(2)
  await open(server.fetch).issuer.revoke({ id: 'lost' })
  expect(server.live()).toEqual([kept.value.reveal()])
})

test('an issue call that arrives after its revoke issues nothing', async () => {
  const server = createIssuer(KEY)
  const { issuer } = open(server.fetch)
  await issuer.revoke({ id: 'late' })
  await expect(issuer.issue(intent('late'))).rejects.toMatchObject({ status: 410, refused: true })
  expect(server.live()).toEqual([])
})

test('the wrong key neither issues nor revokes', async () => {
  const server = createIssuer(KEY)
  const { value } = await open(server.fetch).issuer.issue(intent())
  const { issuer } = open(server.fetch, 'another key')
  await expect(issuer.issue(intent('2'))).rejects.toThrow('answered 401: the signature is wrong or stale')
  await expect(issuer.revoke(intent())).rejects.toMatchObject({ status: 401 })
  expect(server.live()).toEqual([value.reveal()])
})

test('a JSON value is stored whole, as JSON', async () => {
  const value = '{"user":"bot","__proto__":"data"}'
  const issued = await open(() => new Response(`{"value":${value}}`)).issuer.issue(intent())
  expect(issued.value.reveal()).toBe(value)
  expect(issued.value.expiresAt).toBeUndefined()
})

test.each([
  [200, 'canary'],
  [200, '{"value":"canary"'],
  [200, '{"token":"canary"}'],
  [200, '{"value":["canary"]}'],
  [200, '{"value":""}'],
  [200, '{"value":{}}'],
  [200, '{"value":"canary","expires_at":"2027-01-04 canary"}'],
  [500, '{"error":"could not save canary"}'],
  [404, 'Cannot POST /tokens?code=hunter2'],
])('a reply of %d %s fails without being quoted', async (status, body) => {
  const error = await open(() => new Response(body, { status }))
    .issuer.issue(intent())
    .catch((error) => error)
  expect(error).toMatchObject({ name: 'RemoteError', refused: status === 404 })
  expect(error.message).toContain(`answered ${status}`)
  expect(error.message).not.toMatch(/canary|hunter2/)
})

test.each([
  [404, ''],
  [200, '<html>Sign in</html>'],
])('a reply of %d %s does not count as revoked', async (status, body) => {
  await expect(open(() => new Response(body, { status })).issuer.revoke(intent())).rejects.toThrow(`answered ${status}`)
})

test('the example runs as a program, and accepts a token until it is revoked', async () => {
  const env = { ...process.env, ISSUER_KEY: KEY, PORT: '0' }
  const child = spawn(process.execPath, ['--import', 'tsx', 'examples/http-issuer/server.ts'], { env })
  onTestFinished(() => void child.kill())
  const [url] = String(await once(child.stdout, 'data')).match(/http:\S+/)
  const { issuer } = rig(http, { ...settings, url }, { secrets: { key: KEY }, serve: fetch })
  const { value } = await issuer.issue(intent())
  const verify = async () =>
    (await fetch(`${url}/verify`, { headers: { authorization: `Bearer ${value.reveal()}` } })).status
  expect(await verify()).toBe(204)
  await issuer.revoke(intent())
  expect(await verify()).toBe(401)
})
