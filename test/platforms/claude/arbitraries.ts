import fc from 'fast-check'

export const oneOf = fc.constantFrom

export const text = oneOf(
  'Plain',
  'two\nlines\n',
  ' padded ',
  'naïve 日本語 🙂',
  '012345',
  'no',
  '{ "a": 1 }',
  'a: b # c',
)
export const label = oneOf('Support', 'support 2', 'Équipe', '1.10')
export const hosts = fc.subarray(['example.com', 'API.example.org', 'docs.example.net'], { minLength: 1 })

/** An object in which any of the `optional` fields may be left out. */
export function shape(required, optional = {}) {
  const fields = Object.entries({ ...required, ...optional }).map(([key, value]) => [
    key,
    value instanceof fc.Arbitrary ? value : fc.constant(value),
  ])
  return fc.record(Object.fromEntries(fields), { requiredKeys: Object.keys(required), noNullPrototype: true })
}

export const tagged = (...types) => oneOf(...types).map((type) => ({ type }))

export const orNull = (arbitrary) => fc.option(arbitrary, { freq: 8 })

/** Each of the `items` at most once, in any order. */
export function some(items, minLength = 0) {
  return fc.shuffledSubarray(items, { minLength }).chain((chosen) => fc.tuple(...chosen))
}

export const metadata = fc.dictionary(oneOf('team', 'cost center', 'a.b', 'constructor'), text, {
  noNullPrototype: true,
})
