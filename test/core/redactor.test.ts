import fc from 'fast-check'
import { expect, test } from 'vitest'
import { jsonFields, Redactor } from '../../shared/core/redactor.ts'
import { Secret } from '../../shared/core/secret.ts'

function knowing(...values) {
  const redactor = new Redactor()
  for (const value of values) redactor.remember(new Secret(value))
  return redactor
}

const VALUE = 'c4nary "quoted"/+&\nsecond-line-of-it'

test.each([
  ['as it is', VALUE],
  ['in JSON', JSON.stringify(VALUE).slice(1, -1)],
  ['in JSON inside JSON', JSON.stringify(JSON.stringify(VALUE).slice(1, -1)).slice(1, -1)],
  ['in a form', new URLSearchParams({ v: VALUE }).toString().slice(2)],
  ['in a URL', encodeURIComponent(VALUE)],
  ['in base64', btoa(VALUE)],
  ['cut short', VALUE.slice(0, 14)],
])('a value echoed %s is hidden', (_, echo) => {
  expect(knowing(VALUE).scrub(`bad <${echo}> here`)).toBe('bad <[redacted]> here')
})

test('any value is hidden wherever it stands', () => {
  fc.assert(
    fc.property(fc.string({ minLength: 12 }), fc.string(), fc.string(), (value, before, after) => {
      expect(knowing(value).scrub(before + value + after)).not.toContain(value)
    }),
  )
})

test('just what a plain search for each run of 12 characters finds is hidden, whenever each value became known', () => {
  // Base64 has neither of these characters, and JSON and URLs leave both as they are.
  const text = (maxLength: number) =>
    fc.string({ unit: fc.constantFrom('_', '.'), minLength: 8, maxLength, size: 'max' })
  const property = fc.property(fc.array(text(60), { maxLength: 20, size: 'max' }), text(200), (values, echo) => {
    const redactor = knowing()
    const hidden = Array(echo.length).fill(false)
    for (const value of values) {
      redactor.remember(new Secret(value))
      const size = Math.min(12, value.length)
      for (let at = 0; at + size <= echo.length; at++)
        if (value.includes(echo.slice(at, at + size))) hidden.fill(true, at, at + size)
      const expected = [...echo].map((unit, at) => (hidden[at] ? '#' : unit)).join('')
      expect(redactor.scrub(echo)).toBe(expected.replace(/#+/g, '[redacted]'))
    }
  })
  fc.assert(property, { seed: 7, numRuns: 100 })
})

test('values that overlap are both hidden', () => {
  expect(knowing('abcdef', 'defghi').scrub('<abcdefghi>')).toBe('<[redacted]>')
})

test("a JSON secret's values are hidden, and its keys are not", () => {
  const redactor = knowing(JSON.stringify({ password: 'hunter22', more: [{ pin: 'x9x9' }] }))
  expect(redactor.scrub('password hunter22, pin x9x9')).toBe('password [redacted], pin [redacted]')
})

test("a JSON secret's numbers are hidden to the last digit, but for short ones", () => {
  const redactor = knowing('{"id": 1234567890123456789, "pin": 7391, "status": 401}')
  expect(redactor.scrub('401 for 1234567890123456789 and 7391')).toBe('401 for [redacted] and [redacted]')
})

test('an empty value hides nothing', () => {
  expect(knowing('').scrub('all is well 😀')).toBe('all is well 😀')
})

test('token shapes are hidden without having been seen', () => {
  expect(knowing().scrub(`key sk-ant-${'x'.repeat(30)} refused`)).toBe('key [redacted] refused')
})

test('an explanation is one short line, scrubbed before its control characters are spelt out', () => {
  const message = knowing('a\nb').explain(new Error(`got a\nb\n\u001b[31m${'x'.repeat(9000)}`))
  expect(message).toMatch(/^got \[redacted\]\\n\\u001b\[31mx+…$/)
  expect(message).toHaveLength(1000)
})

test.each(['{"a":', '[1]', '"text"', 'null', ''])('%j is not a JSON object, and does not throw', (text) => {
  expect(jsonFields(text)).toBeUndefined()
})
