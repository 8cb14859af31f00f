import type { DesiredState } from '../../core/desired-state.ts'
import type { Problem } from '../../core/errors.ts'
import { inOrder, problemAt } from '../../declared/entry.ts'
import type { UpcomingOptions } from '../../declared/external/upcoming.ts'
import type { Project } from '../../declared/working-tree.ts'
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

/** The same, but also of what ant or Terraform is about to apply. */
export async function brokenRulesAhead(project: Project, options: UpcomingOptions): Promise<Problem[]> {
  const { withUpcoming } = await import('../../declared/external/upcoming.ts')
  const { desired, problems } = await withUpcoming(project, options)
  return [...problems, ...brokenRules(desired, options.bundle)]
}
