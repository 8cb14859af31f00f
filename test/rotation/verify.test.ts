import { expect, it } from 'vitest'
import { rotationSettings } from '../../shared/core/rotation-settings.ts'
import { Secret } from '../../shared/core/secret.ts'
import { verify } from '../../shared/rotation/verify.ts'
import { fakeClock } from '../support/fake-clock.ts'

const url = 'https://chat.example.com/auth.test'

function check(reply: string, wanted: object, value = 'a-token') {
  const run = { clock: fakeClock(), fetch: async () => new Response(reply) }
  return verify(run, { address: 'default/secret/chat', verify: { url, expect: wanted } }, new Secret(value))
}

it.each([
  ['{"ok":true}', { '/ok': true }],
  ['{"result":{"status":"active"},"errors":null}', { '/result/status': 'active', '/errors': null }],
  ['[{"a/b":{"~":1}}]', { '/0/a~1b/~0': 1 }],
  ['true', { '': true }],
  ['<html>', {}],
])('passes %s for %j', (reply, wanted) => expect(check(reply, wanted)).resolves.toBeUndefined())

it.each([
  ['{"ok":false}', 'false at /ok, where true is expected'],
  ['{"ok":"true"}', 'another string at /ok'],
  ['{"ok":{"token":"theirs"}}', 'a list or an object at /ok'],
  ['{}', 'nothing at /ok'],
])('refuses %s', (reply, message) =>
  expect(check(reply, { '/ok': true })).rejects.toMatchObject({
    name: 'UserError',
    message: expect.stringContaining(message),
  }),
)

it('concludes nothing from a page that is not JSON', () =>
  expect(check('<html>', { '/ok': true })).rejects.toMatchObject({ name: 'RemoteError', refused: false }))

it.each(['two\nlines', '“quoted”'])('refuses %j, which no header could carry', (value) =>
  expect(check('{}', {}, value)).rejects.toThrow('a line break or a character that is not ASCII'),
)

it.each([[{ expect: { ok: true } }], [{ method: 'HEAD', expect: { '/ok': true } }]])('is not declared as %j', (rest) =>
  expect(rotationSettings.safeParse({ verify: { url, ...rest } }).success).toBe(false),
)
