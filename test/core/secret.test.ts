import { format, inspect } from 'node:util'
import { expect, test } from 'vitest'
import { revealAll, Secret } from '../../shared/core/secret.ts'

const secret = new Secret('canary-value')

test.each([
  ['a template', () => `${secret}`],
  ['JSON', () => JSON.stringify({ nested: [secret] })],
  ['inspect', () => inspect({ secret }, { showHidden: true })],
  ['format', () => format('%s %o %j', secret, secret, secret)],
  ['an error', () => inspect(new Error('failed', { cause: secret }))],
])('a secret shows as [redacted] in %s', (_, show) => {
  expect(show()).toContain('[redacted]')
  expect(show()).not.toContain('canary')
})

test('copying a secret does not open it', () => {
  const copies = [{ ...secret }, structuredClone(secret), Object.entries(secret)]
  expect(inspect(copies, { showHidden: true })).not.toContain('canary')
})

test('revealAll opens secrets at any depth, and leaves the rest and the original alone', () => {
  const body = { auth: { token: secret }, list: [secret, 1, null] }
  expect(revealAll(body)).toEqual({ auth: { token: 'canary-value' }, list: ['canary-value', 1, null] })
  expect(body.auth.token).toBe(secret)
})

test('revealAll keeps a key named __proto__ as data', () => {
  const json = '{"__proto__":{"admin":true}}'
  expect(JSON.stringify(revealAll(JSON.parse(json)))).toBe(json)
})
