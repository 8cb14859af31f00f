import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { Secret } from '../../shared/core/secret.ts'
import { signatureHeaders, signerOf } from '../../shared/core/signing.ts'

const WHSEC = `whsec_${btoa('a dummy key of some length')}`

test.each([
  [WHSEC, new Webhook(WHSEC)],
  [`${WHSEC}\r\n`, new Webhook(WHSEC)],
  ['plain tëxt', new Webhook(Buffer.from('plain tëxt'), { format: 'raw' })],
  ['YWJjZA==', new Webhook('YWJjZA==', { format: 'raw' })],
])('the reference library accepts what %j signs', (key, receiver) => {
  const headers = signatureHeaders(signerOf(new Secret(key)), 'id-1', '{"a":"é"}')
  expect(receiver.verify('{"a":"é"}', headers)).toEqual({ a: 'é' })
  expect(() => receiver.verify('{"a":"e"}', headers)).toThrow()
})

test.each([
  [' \n', 'empty'],
  ['whsec_', 'not base64'],
  ['whsec_!!!!', 'not base64'],
])('%j is refused, since anyone could sign with it', (key, cause) => {
  expect(() => signerOf(new Secret(key))).toThrow(cause)
})
