import { canonicalJson, omit, own } from '../../core/data.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import type { Change } from '../../core/finding.ts'
import { someOf } from '../../core/text.ts'
import { toChange } from '../../drift/changes.ts'
import { isCreation, type RunPermissions } from '../../reconcile/plan/permissions.ts'
import type { Plan } from '../queries/plan.ts'
import { type Basis, digestFiles } from '../queries/plan-basis.ts'

// A saved plan is never carried out itself. A fresh one is, if it is the same, so an edited file can make nothing happen.

/** What a saved plan is compared by. */
export interface ReviewedPlan {
  basis: Basis
  steps: readonly { address: string; changes: readonly object[] }[]
  rotations: readonly { address: string }[]
}

const ADVICE = 'Make a new plan, and have it reviewed'

export function assertSamePlan(reviewed: ReviewedPlan, fresh: Plan): void {
  assertSameFiles(reviewed.basis.files, fresh.basis.files)
  const work = differingKeys(workOf(reviewed), workOf(fresh))
  const targets = differingKeys(reviewed.basis.workspaces, fresh.basis.workspaces)
  if (work.length + targets.length === 0) return
  const unread = fresh.findings.find(({ type }) => type === 'unreadable')
  if (unread)
    throw new UserError(
      `nothing was applied, since ${unread.address} cannot be compared with the plan. ${unread.message}`,
    )
  const cause =
    targets.length > 0
      ? `the plan is for another workspace than ${someOf(targets)} now opens`
      : `what is live has changed since the plan was made: ${someOf(work)}`
  throw new UserError(`nothing was applied, since ${cause}. ${ADVICE}`)
}

/**
 * Things may still move while a plan is applied, and each step is decided again. This lets one through only if it writes
 * the reviewed declaration over the reviewed live values. A delivery alone is let through, as the service would make it.
 */
export function onlyReviewed(plan: Plan, desired: DesiredState): NonNullable<RunPermissions['wasReviewed']> {
  assertSameFiles(plan.basis.files, digestFiles(desired, plan.selection))
  const steps = new Map(plan.steps.map((step) => [step.address, step]))
  return (step, state) => {
    const { address, action, differences, adopts } = step
    const planned = steps.get(address)
    if (state.desired.resources.get(address)?.hash !== desired.resources.get(address)?.hash) return false
    if (action === 'deliver' && !adopts) return true
    if (!planned || isCreation(step) !== isCreation(planned) || (adopts && step.id !== planned.id)) return false
    const seen = new Set(planned.changes.map(liveSideOf))
    return differences.every((difference) => seen.has(liveSideOf(toChange(difference, state.values))))
  }
}

/** A plan cannot know the ids of what it makes, which stand in declared values and as the keys of list items. */
function liveSideOf({ path, live }: Change): string {
  return canonicalJson([path.replace(/\[.*?\]/gs, '[]'), live])
}

function assertSameFiles(reviewed: Basis['files'], now: Basis['files']): void {
  const moved = differingKeys(reviewed, now)
  if (moved.length === 0) return
  throw new UserError(
    `nothing was applied, since the files have changed since the plan was made: ${someOf(moved)}. ${ADVICE}`,
  )
}

/** Whether something counts as this change or as older drift depends on when the last scan ran, so that is left out. */
function workOf({ steps, rotations }: ReviewedPlan): Record<string, string> {
  const withoutCause = (one: object): object => omit({ ...one }, ['cause'])
  const work = [...rotations, ...steps.map((step) => ({ ...step, changes: step.changes.map(withoutCause) }))]
  return Object.fromEntries(work.map((one) => [one.address, canonicalJson(withoutCause(one))]))
}

function differingKeys(a: Record<string, string>, b: Record<string, string>): string[] {
  return Object.keys({ ...a, ...b }).filter((key) => own(a, key) !== own(b, key))
}
