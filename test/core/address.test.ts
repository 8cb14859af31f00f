import fc from 'fast-check'
import { expect, it } from 'vitest'
import { addressOf, isOfKind, parseAddress } from '../../shared/core/address.ts'

it('isOfKind agrees with parseAddress, even where one part spells another', () => {
  const part = fc.constantFrom('claude.agent', 'claude.agents', 'claude', 'agent')
  fc.assert(
    fc.property(part, part, fc.array(part, { minLength: 1, maxLength: 3 }), part, (scope, kind, name, asked) => {
      const address = addressOf(scope, kind, name.join('/'))
      expect(isOfKind(address, asked)).toBe(parseAddress(address).kind === asked)
    }),
    { seed: 1 },
  )
})
