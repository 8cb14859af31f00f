import { type Address, parseAddress } from '../../core/address.ts'
import { fieldsWith } from '../../core/field-path.ts'
import { memoised } from '../../core/memo.ts'
import { type Found, keyOf, type TargetState } from '../observe/target-state.ts'

/** The declared resources, such as vaults, whose secrets something live can use. */
export function declaredSecretsUsedBy(state: TargetState, { kind, live }: Found): Address[] {
  const used = fieldsWith(kind.traits, live.spec, ({ usesSecrets }) => usesSecrets).flatMap(({ trait, value }) => {
    const key = keyOf(String(trait.ref), String(value))
    return declaredByKey(state).get(key) ?? state.elsewhere.get(key)?.address ?? []
  })
  return [...new Set(used)]
}

/** From the bindings, since a read of one resource has no match for the others. */
const declaredByKey = memoised(({ bindings, desired }: TargetState) => {
  const declared = [...bindings].filter(([address, { gone }]) => !gone && desired.resources.has(address))
  return new Map(declared.map(([address, { id }]) => [keyOf(parseAddress(address).kind, id), address]))
})
