import type { DesiredState } from '../../core/desired-state.ts'
import type { Problem } from '../../core/errors.ts'
import { inOrder, problemAt } from '../../declared/entry.ts'
import { declaredBreaches } from '../../rules/declarations.ts'
import { describeBreaches } from '../../rules/evaluate.ts'

/** One problem for each rule that a declaration breaks, in one bundle or in all. It works offline. */
export function brokenRules(desired: DesiredState, bundle: string | undefined): Problem[] {
  const problems = [...declaredBreaches(desired)].flatMap(([address, breaches]) => {
    const resource = desired.resources.get(address)
    if (!resource || resource.bundle !== (bundle ?? resource.bundle)) return []
    return breaches.map((breach) => problemAt(resource.file, describeBreaches(address, [breach]), resource.line))
  })
  return inOrder(problems)
}
