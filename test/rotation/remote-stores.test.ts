import { describe, expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { grantedLocation } from '../../shared/declared/check/store.ts'
import { brief, secret } from '../support/declarations.ts'
import { appliedWorld, ENDPOINT } from '../support/world.ts'

const ARN = 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:team/key-AbCdEf'
const GRANT = { name: 'team', secrets: ['*'], vault_servers: ['main'] }

describe('store:', () => {
  it.each([
    ['vault://kv/teams/chat', 'vault://main@kv/teams/chat'],
    ['vault://main@kv//teams/chat', 'vault://main@kv/teams/chat'],
    ['vault://teams/kv//chat', 'vault://main@teams/kv//chat'],
    ['ssm:///teams/chat', 'ssm://teams/chat'],
    [ARN, ARN],
  ])('%s is %s', (store, location) => expect(grantedLocation(store, GRANT)).toBe(location))

  it.each([
    ['vault://kv', {}, 'write vault://MOUNT/PATH'],
    ['Vault://kv/chat', {}, 'write vault://MOUNT/PATH'],
    ['https://vault.example.com/kv', {}, 'write vault://MOUNT/PATH'],
    ['arn:aws:ssm:eu-west-1:123456789012:parameter/chat', {}, 'ssm://NAME'],
    ['vault://kv/teams/../admin', {}, '".." part'],
    ['vault://kv/driftwarden-staging/chat', {}, 'reserved'],
    ['ssm:///aws/reference/secretsmanager/key', {}, 'reserved'],
    ['ssm://chat:3', {}, 'only letters'],
    ['vault://other@kv/chat', {}, 'not granted the Vault server other'],
    ['vault://kv/chat', { vault_servers: [] }, 'granted no Vault server'],
    ['vault://kv/chat', { vault_servers: ['main', 'other'] }, 'say which'],
    ['vault://kv/admin/chat', { secrets: ['vault://kv/teams/*'] }, 'not granted this secret'],
  ])('%s is refused, given %j', (store, grant, message) => {
    expect(() => grantedLocation(store, { ...GRANT, ...grant })).toThrow(message)
  })
})

it.each([
  ['rests', []],
  ['is to move', [secret('kept', { issuer: { type: 'random' } })]],
])('reports a store that is down, where a secret %s, and goes on with the others', async (_, before) => {
  const other = secret('other', { issuer: { type: 'random' }, every: '1h' })
  const main = { url: `${ENDPOINT}/vault`, login: { type: 'token', token: { env: 'HOOK_KEY' } } }
  const world = await appliedWorld([other, ...before], { targets: ['prod'], config: { vault_servers: { main } } })
  await world.declare([other, secret('kept', { store: 'vault://kv/chat' })])
  const recover = world.sandbox.fault({ path: /^\/vault/, status: 503, body: { errors: ['Vault is sealed'] } })
  expect((await world.scan()).remaining).toMatchObject([
    { type: 'unreadable', severity: 'low', message: expect.stringContaining('Vault is sealed') },
  ])
  const old = await world.secret('other')
  world.clock.advance(HOUR)
  expect((await world.scan()).remaining).toMatchObject([{ type: 'unreadable', severity: 'high' }])
  expect(await world.secret('other')).not.toBe(old)

  recover()
  world.sandbox.fault({ path: /^\/vault/, status: 404, body: { errors: [] } })
  if (before.length > 0) await world.declare([other, ...before])
  expect(brief((await world.scan()).remaining)).toEqual(before.length > 0 ? [] : ['missing kept'])
})
