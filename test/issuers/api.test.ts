import { expect, it } from 'vitest'
import { api } from '../../shared/issuers/api/issuer.ts'
import { BASE, faultsIn, intent, rig } from './rig.ts'

const ISSUE = { path: '/keys', body: { label: { insert: 'name' } }, value: '/key', id: '/id', expiry: '/ends' }
const LIST = { path: '/keys', id: '/id', name: '/label' }
const SETTINGS = {
  endpoint: `${BASE}/v1/`,
  auth: { token: { secret: 'admin' } },
  issue: ISSUE,
  list: LIST,
  revoke: { path: '/keys/{id}' },
}

/** The service gives these replies in turn, each a status and a text, and then 204. */
function open(replies: [number, string][], settings = {}, admin = 'admin-key') {
  const serve = () => {
    const [status, text] = replies.shift() ?? [204, null]
    return new Response(text, { status })
  }
  return rig(api, { ...SETTINGS, ...settings }, { serve, secrets: { admin } })
}

it.each([
  ['"2027-02-01T10:00:00+01:00"', '2027-02-01T09:00:00Z'],
  ['"2027-02-01"', '2027-02-01T00:00:00Z'],
  ['1801645200', '2027-02-03T09:00:00Z'],
  ['1801645200000', '2027-02-03T09:00:00Z'],
  ['null', undefined],
  ['0', undefined],
])('the expiry %s is read as %s', async (written, meant) => {
  const { issuer } = open([[200, `{"key": "new-key", "id": 1, "ends": ${written}}`]])
  expect((await issuer.issue(intent())).value.expiresAt).toEqual(meant && new Date(meant))
})

it.each([
  ['9007199254740993', '/v1/keys/9007199254740993'],
  ['"a/../b?c#d $&"', '/v1/keys/a%2F..%2Fb%3Fc%23d%20%24%26'],
  ['"{id}"', '/v1/keys/%7Bid%7D'],
])('the id %s stays one step of the path', async (written, path) => {
  const { issuer, requests } = open([[200, `{"key": "new-key", "id": ${written}}`]])
  await issuer.revoke({ id: '1', handle: (await issuer.issue(intent())).handle })
  expect(requests[1].url).toBe(BASE + path)
})

it('sends nothing for an id that would lead up the path', async () => {
  const { issuer, requests } = open([])
  await expect(issuer.revoke({ id: '1', handle: '..' })).rejects.toThrow('cannot be part of a path')
  expect(requests).toEqual([])
})

it('an id in a body stays one value', async () => {
  const { issuer, requests } = open([], { revoke: { method: 'POST', path: '/end', body: { ids: [{ insert: 'id' }] } } })
  await issuer.revoke({ id: '1', handle: 'a","b' })
  expect(JSON.parse(requests[0].body)).toEqual({ ids: ['a","b'] })
})

it('a credential with a line break is named, and never sent or quoted', async () => {
  const { issuer, requests } = open([], {}, 'admin\r\nx-other: 1')
  await expect(issuer.issue(intent())).rejects.toThrow(/^the secret admin has a line break[^\n]*$/)
  expect(requests).toEqual([])
})

it.each([
  ['{"token": "new-key", "id": 7}', 'no value at /key', true],
  ['{"key": "new-key", "id": 7, "ends": "soon"}', 'an expiry at /ends that is not', true],
  ['{"key": "new-key"}', 'no id at /id', false],
  ['{"key": "new-key", "id": "new-key"}', 'an id that holds the value', true],
  ['<html>new-key', 'not with the JSON expected', false],
])('the reply %s fails unquoted, and its key is revoked if it has an id', async (reply, cause, revoked) => {
  const { issuer, requests } = open([[200, reply]])
  const error = await issuer.issue(intent()).catch((error) => error)
  expect(error).toMatchObject({ refused: false, message: expect.stringContaining(cause) })
  expect(error.message).not.toContain('new-key')
  expect(requests).toHaveLength(revoked ? 2 : 1)
})

it.each([
  ['is not listed', [[200, '[{"id": 8, "label": "x"}]']], {}, true],
  ['is still listed', [[200, '[{"id": 7, "label": "x"}]']], {}, false],
  [
    'is listed as dead',
    [[200, '[{"id": 7, "label": "x", "on": false}]']],
    { list: { ...LIST, live: { '/on': true } } },
    true,
  ],
  ['cannot be looked for', [[404, '{}']], {}, false],
  ['has no list to be in', [], { list: undefined }, true],
])('after a 404, a key that %s is revoked: $3', async (_how, listing, settings, revoked) => {
  const revoking = open([[404, '{}'], ...listing], settings).issuer.revoke({ id: '1', handle: '7' })
  await (revoked ? expect(revoking).resolves.toBeUndefined() : expect(revoking).rejects.toThrow('404'))
})

it.each([
  ['{"keys": []}', 'no list at the top of the reply'],
  ['[{"key_id": 1, "label": "x"}]', 'no id at /id'],
  ['[{"id": 1, "name": "x"}]', 'no field /label'],
])('the list %s is not taken for an empty one', async (reply, cause) => {
  await expect(open([[200, reply]]).issuer.isRevoked('1')).rejects.toThrow(cause)
  await expect(open([[200, reply]]).issuer.check([])).rejects.toThrow(cause)
})

it('stops at a page that comes again, and gives up on a list with no end', async () => {
  const paged = (serve) =>
    rig(
      api,
      { ...SETTINGS, list: { ...LIST, pages: { type: 'number', parameter: 'p' } } },
      { serve, secrets: { admin: 'a' } },
    )
  const repeating = paged(() => Response.json([{ id: 1, label: 'x-intent-1' }]))
  expect(await repeating.issuer.strays(intent())).toEqual(['1'])
  expect(repeating.requests).toHaveLength(2)
  const endless = paged(({ url }) => Response.json([{ id: url, label: 'x' }]))
  await expect(endless.issuer.strays(intent())).rejects.toThrow('more than 500 pages')
})

it.each([
  [{ issue: { ...ISSUE, body: { label: 'fixed' } } }, /^issue.body: put { insert: name }/],
  [
    { issue: { ...ISSUE, body: { ...ISSUE.body, a: { insert: 'nmae' } } } },
    /^issue.body: { insert } takes one of name/,
  ],
  [{ issue: { ...ISSUE, body: { ...ISSUE.body, a: { insert: 'ttl_seconds' } } } }, /^ttl: the body asks/],
  [{ issue: { ...ISSUE, body: { ...ISSUE.body, a: { secret: 'admin' } } } }, /^issue.body: no secret/],
  [{ issue: { ...ISSUE, id: undefined } }, /^issue.id: a key is listed and revoked by its id/],
  [{ issue: { ...ISSUE, id: '/key' } }, /^issue.id: the id is kept in the ledger/],
  [{ issue: { ...ISSUE, value: 'data.key' } }, /^issue.value: write a JSON pointer/],
  [{ issue: { ...ISSUE, path: '@example.com/keys' } }, /^issue.path: write a path that starts with \//],
  [{ issue: { ...ISSUE, path: '/keys/{name}' } }, /^issue.path: nothing is filled/],
  [{ revoke: { path: '/keys' } }, /^revoke: this must name one key/],
  [{ headers: { Authorization: 'Bearer abc' } }, /^headers.Authorization: a credential never stands/],
  [{ headers: { 'X-Team': 'a\nb' } }, /^headers.X-Team/],
])('refuses %j', (change, fault) => {
  expect(faultsIn(api, { ...SETTINGS, ...change })).toMatch(fault)
})
