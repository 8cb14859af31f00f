import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { Secret } from '../../shared/core/secret.ts'
import { flawsIn } from '../../shared/core/secret-flaws.ts'
import { expiryIn, pickKey } from '../../shared/core/secret-json.ts'

const pick = (json: string, key = 'k') => pickKey(new Secret(json), { secret: 's', key }).reveal()
const expiry = (stated: unknown) => expiryIn(new Secret(JSON.stringify({ expires_at: stated })))

describe('a key of a JSON value', () => {
  it.each(['1234567890123456789', '-9007199254740993', '1.10', '1e400', '0'])(
    'gives %s as it was written',
    (number) => {
      expect(pick(`{"a": "1 \\" 2 \\\\", "b": [1, {"k": 2}],\n\t"k":${number}}`)).toBe(number)
    },
  )

  it('gives any text as it is, whatever stands beside it', () => {
    fc.assert(
      fc.property(fc.string(), fc.string({ minLength: 1 }), fc.jsonValue(), (key, text, other) => {
        expect(pick(JSON.stringify({ [`${key}-`]: other, [key]: text }), key)).toBe(text)
      }),
    )
  })

  it.each(['{"k": true}', '{"k": ""}', '{"k": [1234567]}', '{"k": 01234567}', '{1234567: 1, "k": 1}'])(
    'is refused in %s, which is not quoted',
    (json) => {
      expect(() => pick(json)).toThrow(/^The secret s (has no text|is not a JSON object)\D*$/)
    },
  )
})

describe('expires_at', () => {
  it.each([
    1893499200,
    1893499200000,
    '1893499200',
    '1893499200000',
    '1893499200.0',
    '2030-01-01T12:00:00Z',
    '2030-01-01T12:00Z',
    '2030-01-01t12:00:00.000000z',
    '2030-01-01T14:00:00+02:00',
    '2030-01-01T06:30:00-0530',
    '2030-01-01 13:00:00+01',
    '2030-01-01 12:00:00 UTC',
    '2030-01-01 12:00:00 +0000 UTC',
    'Tue, 01 Jan 2030 12:00:00 GMT',
  ])('reads %j', (stated) => {
    expect(expiry(stated)).toEqual(new Date('2030-01-01T12:00:00Z'))
  })

  it.each([253402300799, 253402300799000])('reads %d as the end of the year 9999', (stated) => {
    expect(expiry(stated)).toEqual(new Date('9999-12-31T23:59:59Z'))
  })

  it.each([undefined, null, '', 0])('takes %j for no expiry', (stated) => {
    expect(expiry(stated)).toBeUndefined()
  })

  it.each([
    '2030-01-01T12:00:00',
    '2030-01-01 12:00:00',
    '2030-01-01',
    '01/02/2030',
    '2030-02-30T00:00:00Z',
    '2030-01-01T12:00:00 CST',
    'Tue, 01 Jan 2030 12:00:00',
    'soon',
    3600,
    20300101,
    '20300101120000',
    1893499200000000,
    -1,
    true,
    { seconds: 1893499200 },
  ])('finds %j unclear', (stated) => {
    expect(expiry(stated)).toBe('unclear')
  })
})

it.each([
  ['token ', [{ type: 'white_space' }]],
  ['token\r\n', [{ type: 'white_space' }]],
  ['\u00a0token', [{ type: 'white_space' }]],
  ['{"a": "token\\n", "b": "clean"}', [{ type: 'white_space', key: 'a' }]],
  ['{"expires_at": "2030-01-01"}', [{ type: 'unclear_expiry' }]],
  ['two words', []],
  ['{"a": "token"}\n', []],
  ['-----BEGIN KEY-----\nAAAA\n-----END KEY-----\n', []],
  ['{"pem": "-----BEGIN KEY-----\\nAAAA\\n-----END KEY-----\\n"}', []],
])('finds in %j the flaws %j', (text, flaws) => {
  expect(flawsIn(new Secret(text))).toEqual(flaws)
})
