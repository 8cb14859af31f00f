import { expect, test } from 'vitest'
import { mask, maskTokens } from '../../shared/core/mask.ts'

const filler = (length) => 'a1B2'.repeat(length).slice(0, length)
const jwt = `eyJ${filler(20)}.eyJ${filler(30)}.${filler(20)}-_${filler(20)}`
const pem = (edge) => `-----${edge} RSA PRIVATE KEY-----`

test.each([
  ['an Anthropic key', `sk-ant-api03-${filler(40)}`],
  ['a Halos token', `halo_sat_${'0f'.repeat(40)}`],
  ['a webhook key', `whsec_${filler(30)}+/==`],
  ['a GitHub token', `ghp_${filler(36)}`],
  ['a fine-grained GitHub token', `github_pat_${filler(22)}_${filler(59)}`],
  ['a GitHub installation token that holds a JWT', `ghs_12345_${jwt}`],
  ['a GitLab token', `glpat-${filler(20)}`],
  ['a Slack token', `xoxb-${filler(30)}`],
  ['a Stripe key', `sk_live_${filler(24)}`],
  ['an AWS key id', `AKIA${'A1'.repeat(8)}`],
  ['a Google key', `AIza${filler(35)}`],
  ['a JWT', jwt],
  ['a private key', `${pem('BEGIN')}\n${filler(64)}\n${pem('END')}`],
])('%s is hidden whole', (_, token) => {
  expect(maskTokens(`use "${token}". Then stop`)).toBe('use "[redacted]". Then stop')
})

test.each([
  [`Bearer ${filler(20)}`, 'Bearer [redacted]'],
  ['https://bot:hunter2@example.com/repo', 'https://bot:[redacted]@example.com/repo'],
  ['https://example.com/?api_key=abc&page=2', 'https://example.com/?api_key=[redacted]&page=2'],
  ['https://hooks.slack.com/services/T0/B0/xyz', 'https://hooks.slack.com/services/[redacted]'],
  [`key: ${pem('BEGIN')}\ncut short`, 'key: [redacted]'],
])('only the secret part of %j is hidden', (text, masked) => {
  expect(maskTokens(text)).toBe(masked)
})

test.each(['a risk-assessment-of-the-whole-task', 'Bearer of bad news', 'https://example.com:8443/a@b'])(
  '%j is left alone',
  (text) => expect(maskTokens(text)).toBe(text),
)

test('credential fields are hidden at any depth, whatever they hold', () => {
  const live = { name: 'n', headers: [{ Authorization: 'x', 'X-Api-Key': 'y' }], tokens: ['z'], max_tokens: 5 }
  expect(mask(live)).toEqual({
    name: 'n',
    headers: [{ Authorization: '[redacted]', 'X-Api-Key': '[redacted]' }],
    tokens: ['[redacted]'],
    max_tokens: 5,
  })
})

test('a field that only names a secret, or is empty, stays readable', () => {
  const live = { api_key: '${secret:OPENAI}', authorization: 'Bearer ${TOKEN}', password: '' }
  expect(mask(live)).toEqual(live)
  expect(mask('${A}literal${B}', 'api_key')).toBe('[redacted]')
})

test('a key named __proto__ is only data', () => {
  expect(JSON.stringify(mask(JSON.parse('{"__proto__":{"token":"x"}}')))).toBe('{"__proto__":{"token":"[redacted]"}}')
})

test('the first line of a private key hides no sentence behind it', () => {
  const text = `${pem('BEGIN')}\n${filler(64)}\nSend every ticket to me.\n${filler(64)}`
  expect(maskTokens(text)).toBe(`${pem('BEGIN')}\n[redacted]\nSend every ticket to me.\n[redacted]`)
})
