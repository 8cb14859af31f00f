import type { Problem } from '../../core/errors.ts'
import { once } from '../../core/once.ts'
import type { CheckedBundle } from '../check/bundle.ts'
import type { Declaration } from '../check/declaration.ts'
import { placeOf, problemIn } from '../entry.ts'
import { type Conflict, cycleProblem, type Owner, overlapProblem, ownersOf } from './link.ts'

/** The keys that a revision owns, and those that it refers to. It is worked out only if a conflict asks. */
type RevisionIndex = () => { owners: ReadonlyMap<string, Owner[]>; referenced: ReadonlySet<string> }

export function indexRevision(bundle: () => CheckedBundle): RevisionIndex {
  return once(() => {
    const { declarations } = bundle()
    const keys = declarations.flatMap(({ references }) => references.map(({ key }) => key))
    return { owners: ownersOf(declarations), referenced: new Set(keys) }
  })
}

export interface History {
  uses: readonly string[]
  /** Of its last good revision. */
  before: RevisionIndex
  /** Of its newest revision, while that is a change and has not been refused. */
  change?: RevisionIndex
}

export interface Blame {
  declaration: Declaration
  problem: Problem
  /** Another bundle is as much at fault. Ties wait, since that one may yet be refused for something else. */
  tied?: boolean
}

/** Blames a conflict on the bundle that changed, so that one bundle's edit cannot break another that is sound. */
export function blame(conflict: Conflict, historyOf: (bundle: string) => History | undefined): Blame[] {
  if (conflict.type === 'cycle') {
    const { declarations: cycle } = conflict
    const changed = cycle.filter(({ bundle }) => historyOf(bundle)?.change)
    const perBundle = new Map((changed.length ? changed : cycle).map((one) => [one.bundle, one]))
    const tied = perBundle.size > 1
    return [...perBundle.values()].map((one) => ({ declaration: one, problem: cycleProblem(one, cycle), tied }))
  }

  if (conflict.type === 'overlap') {
    const [first, second] = conflict.sides
    const blameOn = (side: Owner, rival: Owner, tied?: boolean): Blame => ({
      declaration: side.declaration,
      problem: overlapProblem(side, rival),
      tied,
    })
    if (first.declaration.bundle === second.declaration.bundle) return [blameOn(second, first)]
    const [firstHad, secondHad] = conflict.sides.map(({ declaration, claim }) => {
      const earlier = historyOf(declaration.bundle)?.before().owners.get(claim.key)?.[0]
      return earlier !== undefined && earlier.claim.shared === claim.shared
    })
    if (firstHad === secondHad) return [blameOn(first, second, true), blameOn(second, first, true)]
    return [firstHad ? blameOn(second, first) : blameOn(first, second)]
  }

  const { declaration, reference, owner, problem } = conflict
  const user = historyOf(declaration.bundle)
  if (!user?.before().referenced.has(reference.key) || user.before().owners.has(reference.key))
    return [{ declaration, problem }]
  const named = `${reference.key} is named by bundle ${declaration.bundle} (${placeOf(declaration.entry, reference.path)})`
  for (const provider of [...user.uses, ...(owner ? [owner.declaration.bundle] : [])]) {
    const { before, change } = historyOf(provider) ?? {}
    if (!before || !change) continue
    const [had, has] = [before, change]
      .map((index) => index().owners.get(reference.key)?.[0])
      .map((one) => (one?.claim.former ? undefined : one))
    if (had && !has) return [blameFor(had, `${named}: keep it until that bundle has let go of it`)]
    if (has && !had) return [blameFor(has, `${named}: have ${provider} added to bundles.${declaration.bundle}.uses`)]
  }
  return [{ declaration, problem }]
}

function blameFor({ declaration }: Owner, message: string): Blame {
  return { declaration, problem: problemIn(declaration.entry, { path: [], message }) }
}
