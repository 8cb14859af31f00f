import type { Problem } from '../../core/errors.ts'
import type { CheckedBundle } from '../check/bundle.ts'
import type { Member } from '../check/member.ts'
import { placeOf, problemIn } from '../entry.ts'
import { once } from '../once.ts'
import { type Conflict, cycleProblem, type Holding, holdingsOf, overlapProblem } from './link.ts'

/** The keys that a revision owns, and those that it refers to. It is worked out only if a conflict asks. */
type Ties = () => { holdings: ReadonlyMap<string, Holding[]>; wanted: ReadonlySet<string> }

export function indexOf(bundle: () => CheckedBundle): Ties {
  return once(() => {
    const { members } = bundle()
    return {
      holdings: holdingsOf(members),
      wanted: new Set(members.flatMap(({ wants }) => wants.map(({ key }) => key))),
    }
  })
}

export interface History {
  uses: readonly string[]
  /** Of its last good revision. */
  before: Ties
  /** Of its newest revision, while that is a change and has not been refused. */
  change?: Ties
}

export interface Charge {
  member: Member
  problem: Problem
  /** Another party is as much at fault, and may yet be refused for something else. */
  tied?: boolean
}

/** Lays a conflict on whoever changed, so that one bundle's edit cannot break another that is sound. */
export function blame(conflict: Conflict, historyOf: (bundle: string) => History | undefined): Charge[] {
  if (conflict.type === 'cycle') {
    const changed = conflict.members.filter(({ bundle }) => historyOf(bundle)?.change)
    const perBundle = new Map((changed.length ? changed : conflict.members).map((member) => [member.bundle, member]))
    const tied = perBundle.size > 1
    return [...perBundle.values()].map((member) => ({ member, problem: cycleProblem(member, conflict.members), tied }))
  }

  if (conflict.type === 'overlap') {
    const [first, second] = conflict.sides
    const charge = (side: Holding, rival: Holding, tied?: boolean): Charge => ({
      member: side.member,
      problem: overlapProblem(side, rival),
      tied,
    })
    if (first.member.bundle === second.member.bundle) return [charge(second, first)]
    const [firstHad, secondHad] = conflict.sides.map(({ member, hold }) => {
      const earlier = historyOf(member.bundle)?.before().holdings.get(hold.key)?.[0]
      return earlier !== undefined && earlier.hold.shared === hold.shared
    })
    if (firstHad === secondHad) return [charge(first, second, true), charge(second, first, true)]
    return [firstHad ? charge(second, first) : charge(first, second)]
  }

  const { member, want, holder, problem } = conflict
  const user = historyOf(member.bundle)
  if (!user?.before().wanted.has(want.key) || user.before().holdings.has(want.key)) return [{ member, problem }]
  const named = `${want.key} is named by bundle ${member.bundle} (${placeOf(member.entry, want.path)})`
  for (const provider of [...user.uses, ...(holder ? [holder.member.bundle] : [])]) {
    const { before, change } = historyOf(provider) ?? {}
    if (!before || !change) continue
    const [had, has] = [before, change]
      .map((index) => index().holdings.get(want.key)?.[0])
      .map((one) => (one?.hold.former ? undefined : one))
    if (had && !has) return [chargeFor(had, `${named}: keep it until that bundle has let go of it`)]
    if (has && !had) return [chargeFor(has, `${named}: have ${provider} added to bundles.${member.bundle}.uses`)]
  }
  return [{ member, problem }]
}

function chargeFor({ member }: Holding, message: string): Charge {
  return { member, problem: problemIn(member.entry, { path: [], message }) }
}
