import { expect, test } from 'vitest'
import { random } from '../../shared/issuers/random.ts'
import { faultsIn, intent, rig } from './rig.ts'

const issue = async (settings) => (await rig(random, settings).issuer.issue(intent())).value.reveal()

test.each([
  [{}, /^[A-Za-z0-9]{48}$/],
  [{ length: 22 }, /^[A-Za-z0-9]{22}$/],
  [{ alphabet: 'hex', length: 32 }, /^[0-9a-f]{32}$/],
  [{ alphabet: 'base64url' }, /^[\w-]{48}$/],
  [{ alphabet: 'digits' }, /^\d{48}$/],
  [{ alphabet: 'abcdefgh!$' }, /^[a-h!$]{48}$/],
])('%j gives a new value like %s each time', async (settings, shape) => {
  const value = await issue(settings)
  expect(value).toMatch(shape)
  expect(await issue(settings)).not.toBe(value)
})

test('no character is favoured', async () => {
  const text = (await Promise.all(Array.from({ length: 30 }, () => issue({ length: 4096 })))).join('')
  const counts = [...new Set(text)].map((character) => text.split(character).length - 1)
  const expected = text.length / 62
  expect(counts).toHaveLength(62)
  // A fair source passes 200 less than once in 10^15 runs, and `byte % 62` scores over 800.
  expect(counts.reduce((sum, count) => sum + (count - expected) ** 2 / expected, 0)).toBeLessThan(200)
})

test.each([
  [{ length: 21 }, 22],
  [{ length: 0 }, 22],
  [{ alphabet: 'hex', length: 31 }, 32],
  [{ alphabet: 'digits', length: 6 }, 39],
])('%j is too weak, and the message gives the length to use', (settings, shortest) => {
  expect(faultsIn(random, settings)).toContain(`use a length of ${shortest} or more`)
})

test.each(['', 'ab', 'base64', 'A-Za-z0-9_', 'alphanumerical', 'abcde fghij', 'abcdefghi😀', 'constructor'])(
  'the alphabet %j is refused',
  (alphabet) => expect(faultsIn(random, { alphabet })).toMatch(/^alphabet: name one of[^\n]+$/),
)
