import fc from 'fast-check'
import { expect, test } from 'vitest'
import { canonicalJson, sameData } from '../../shared/core/data.ts'
import { Secret } from '../../shared/core/secret.ts'

const key = fc.constantFrom('a', 'b', '__proto__', 'constructor')
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(null, 0, '', '0', false),
    fc.array(tie('json'), { maxLength: 2 }),
    fc.array(fc.tuple(key, fc.option(tie('json'), { nil: undefined })), { maxLength: 2 }).map(Object.fromEntries),
  ),
}))

test('data is the same exactly when its canonical JSON is', () => {
  const agrees = (a, b) =>
    sameData(a, b) === (canonicalJson(a) === canonicalJson(b)) && sameData(a, JSON.parse(canonicalJson(a)))
  fc.assert(fc.property(json, json, agrees), { numRuns: 3000 })
})

test('two dates or two secrets are never taken for the same because neither has keys', () => {
  expect(sameData({ at: new Date(1) }, { at: new Date(2) })).toBe(false)
  expect(sameData([new Secret('one')], [new Secret('two')])).toBe(false)
})
