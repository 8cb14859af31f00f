import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { KEYS } from '../../sandbox/sandbox.ts'
import { setup } from './setup.ts'

const SOURCES = '/admin/v1/config/sources'
const token = KEYS.pistra

function gateway() {
  const { sandbox, send } = setup()
  const put = (name, document, revision = 0) =>
    send('PUT', `${SOURCES}/${name}`, { token, body: { document, revision } })
  return { pistra: sandbox.pistra, send, put }
}

test('a document is respelled, keeping its comments and its meaning', async () => {
  const { pistra, put } = gateway()
  const document = '# ours\nbudgets: [&a {name: "a", code: "012", on: "no"}, {<<: *a, name: b}]\n'
  await put('a', document)
  expect(pistra.document('a')).toMatch(/^# ours\nbudgets:\n {4}- /)
  expect(parse(pistra.document('a'), { merge: true })).toEqual(parse(document, { merge: true }))
})

test('writes and deletes need the revision that was read', async () => {
  const { put, send } = gateway()
  const { revision } = (await put('a', 'max_body_bytes: 1')).body
  expect((await put('a', 'max_body_bytes: 2')).status).toBe(409)
  const moved = (await put('a', 'max_body_bytes: 2', revision)).body.revision
  expect((await send('DELETE', `${SOURCES}/a?revision=${revision}`, { token })).status).toBe(409)
  expect((await send('DELETE', `${SOURCES}/a?revision=${moved}`, { token })).status).toBe(204)
  expect((await send('GET', SOURCES, { token })).body).toEqual({ sources: [] })
})

test.each([
  ['credentials: [{name: key}]', 'both source "base" and source "team"'],
  ['max_body_bytes: 2', 'both source'],
  ['guardrails: {}', 'empty'],
  ['listeners: [a]', 'unknown field'],
  ['providers: [{name: openai, credential: gone}]', 'providers[0] (openai): unknown credential "gone"'],
  ['a: [', 'invalid YAML'],
  ['models: *nowhere', 'invalid YAML'],
])('%s is refused and not stored', async (document, why) => {
  const { pistra, put } = gateway()
  await put('base', 'credentials: [{name: key}]\nmax_body_bytes: 1')
  expect((await put('team', document)).body.error).toContain(why)
  expect(pistra.document('team')).toBeUndefined()
})

test('a source that another depends on cannot be deleted', async () => {
  const { put, send } = gateway()
  const { revision } = (await put('base', 'credentials: [{name: key}]')).body
  await put('team', 'providers: [{name: openai, credential: key}]')
  expect((await send('DELETE', `${SOURCES}/base?revision=${revision}`, { token })).status).toBe(422)
})

test('the sealed store is written and never read', async () => {
  const { pistra, send } = gateway()
  await pistra.call('PUT', '/admin/v1/secrets/KEY', { value: 'v' })
  expect(pistra.sealed('KEY')).toBe('v')
  expect((await send('GET', '/admin/v1/secrets/KEY', { token })).status).toBe(404)
})

test('an unknown token gets 401, and a single node answers 501', async () => {
  const { pistra, send } = gateway()
  pistra.singleNode = true
  expect((await send('GET', SOURCES, { token: 'new' })).status).toBe(401)
  pistra.acceptToken('new')
  expect((await send('GET', SOURCES, { token: 'new' })).status).toBe(501)
})
