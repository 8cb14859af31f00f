import fc from 'fast-check'
import { stringify } from 'yaml'

const key = fc.constantFrom('limit', 'window', 'models', 'on', '1', 'a.b', '__proto__')
const scalar = fc.oneof(
  fc.constantFrom('no', '012', '1.10', 'null', 'a: b', '# x', 'two\nlines\n', ' é ', '${secret:KEY}'),
  fc.integer({ min: -9, max: 9999 }),
  fc.constantFrom(0.5, true, false),
)
const mapOf = (value: fc.Arbitrary<unknown>) =>
  fc.dictionary(key, value, { minKeys: 1, maxKeys: 3, noNullPrototype: true })

export const blocks = mapOf(fc.oneof(scalar, fc.array(scalar, { maxLength: 3 }), mapOf(scalar)))
export const names = fc.stringMatching(/^[a-z][a-z0-9-]{0,8}$/)

/** Written in place, or as YAML text. */
export function spelt(data: fc.Arbitrary<object>) {
  return fc.tuple(data, fc.boolean()).map(([value, asText]) => (asText ? stringify(value) : value))
}
