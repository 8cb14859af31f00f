import { type Address, parseAddress } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import type { Problem } from '../../core/errors.ts'
import { walkDependencies } from '../../core/order.ts'
import { someOf } from '../../core/text.ts'
import type { CheckedBundle } from '../check/bundle.ts'
import type { Hold, Member, Want } from '../check/member.ts'
import { placeOf, problemIn } from '../entry.ts'
import { nearest } from '../nearest.ts'

export interface Holding {
  member: Member
  hold: Hold
}

/** Why some declarations cannot be in force together. */
export type Conflict =
  | { type: 'overlap'; sides: [Holding, Holding] }
  | { type: 'cycle'; members: Member[] }
  /** `follows` marks one that another problem accounts for. */
  | { type: 'unmet'; member: Member; want: Want; holder?: Holding; problem: Problem; follows?: boolean }

export interface Links {
  conflicts: Conflict[]
  /** The declarations that claim what a member mentions. */
  mentioned: ReadonlyMap<Member, readonly Address[]>
}

/** Looking for the nearest name reads every address, so only the first few unknown ones get a suggestion. */
const SUGGESTIONS = 20

export function link(bundles: ReadonlyMap<string, CheckedBundle>): Links {
  const holdings = holdingsOf([...bundles.values()].flatMap(({ members }) => members))
  const conflicts = overlapsIn(holdings)
  const needs = new Map<Member, Member[]>()
  const mentioned = new Map<Member, Address[]>()
  let unknownRefs = 0

  for (const [name, bundle] of bundles) {
    const reach = [name, ...bundle.scope.grant.uses]
    for (const member of bundle.members) {
      for (const want of member.wants) {
        const held = holdings.get(want.key) ?? []
        const current = held.filter(({ hold }) => !hold.former)
        const holder = current.find((holding) => reach.includes(holding.member.bundle)) ?? current[0]
        const unmet = (message: string, follows?: boolean): void => {
          const problem = problemIn(member.entry, { path: want.path, message })
          conflicts.push({ type: 'unmet', member, want, holder, problem, follows })
        }
        const objection = holder ? objectionTo(holder, want, reach) : held[0] && renamed(held[0])
        if (objection) unmet(objection)
        else if (want.by === 'mention') append(mentioned, member, othersThan(member, current))
        else if (holder && want.by !== 'id') append(needs, member, [holder.member])
        else if (want.by === 'secret' && bundle.refused.has(parseAddress(want.key).name)) {
          unmet(`${want.key} was refused: put its declaration right`, true)
        } else if (want.by === 'ref' && !reach.some((other) => bundles.get(other)?.external?.unread)) {
          const known = unknownRefs++ < SUGGESTIONS ? holdings.keys() : []
          const follows = reach.some((other) => mayHide(bundles.get(other), want.key))
          unmet(undeclared(want.key, known), follows)
        }
      }
    }
  }
  const { cycles } = walkDependencies(needs.keys(), (member) => needs.get(member) ?? [])
  for (const members of cycles) conflicts.push({ type: 'cycle', members })
  return { conflicts, mentioned }
}

export function holdingsOf(members: readonly Member[]): Map<string, Holding[]> {
  const holdings = members.flatMap((member) => member.holds.map((hold) => ({ member, hold })))
  return groupBy(holdings, ({ hold }) => hold.key)
}

/** A conflict as it is told when nobody is known to have been there first. */
export function problemsOf(conflict: Conflict): Problem[] {
  if (conflict.type === 'overlap') return [overlapProblem(conflict.sides[1], conflict.sides[0])]
  if (conflict.type === 'cycle') return conflict.members.slice(0, 1).map((one) => cycleProblem(one, conflict.members))
  return conflict.follows ? [] : [conflict.problem]
}

export function overlapProblem({ member, hold }: Holding, rival: Holding): Problem {
  const sameBundle = member.bundle === rival.member.bundle
  const place = placeOf(rival.member.entry, rival.hold.path)
  const other = sameBundle ? place : `bundle ${rival.member.bundle} (${place})`
  const external = [member, rival.member].find(({ resource }) => resource?.external && hold.key === resource.address)
  const ifDistinct = external ? `, so if they are two resources, give bundle ${external.bundle} a prefix` : ''
  const advice = hold.former || rival.hold.former ? 'take moved_from out' : `only one may have it${ifDistinct}`
  const claimant = sameBundle ? '' : `bundle ${member.bundle} claims `
  const message = `${claimant}${hold.key}${sameBundle ? ' is also claimed by' : ', and so does'} ${other}: ${advice}`
  return problemIn(member.entry, { path: hold.path, message })
}

export function cycleProblem({ entry }: Member, cycle: readonly Member[]): Problem {
  const names = cycle.map((member) => `${member.address} (${placeOf(member.entry)})`)
  const circle = cycle.length === 1 ? `${names[0]} needs itself` : `${someOf(names, 5)} need each other in a cycle`
  return problemIn(entry, { path: [], message: `${circle}: take one link out` })
}

function overlapsIn(holdings: ReadonlyMap<string, Holding[]>): Conflict[] {
  const conflicts: Conflict[] = []
  const told = new Map<Member, Member>()
  for (const group of holdings.values()) {
    const sole = group.length > 1 ? group.find(({ hold }) => !hold.shared) : undefined
    if (!sole) continue
    for (const other of group) {
      // A copied declaration repeats its address, its id and its claims, and one message will do.
      if (other === sole || told.get(other.member) === sole.member) continue
      if (other.member === sole.member && !other.hold.former) continue
      told.set(other.member, sole.member)
      conflicts.push({ type: 'overlap', sides: [sole, other] })
    }
  }
  return conflicts
}

function objectionTo({ member }: Holding, want: Want, reach: readonly string[]): string | undefined {
  const inReach = reach.includes(member.bundle)
  if (inReach && (want.bundle === undefined || want.bundle === member.bundle)) return undefined
  const owner = `${want.key} belongs to bundle ${member.bundle} (${placeOf(member.entry)})`
  if (!inReach) return `${owner}: have ${member.bundle} added to bundles.${reach[0]}.uses`
  return `${owner}: write { ref: ${member.bundle}/${parseAddress(want.key).name} }`
}

function renamed({ member, hold }: Holding): string {
  return `${hold.key} has moved (${placeOf(member.entry, hold.path)}): name ${parseAddress(member.address).name} instead`
}

function undeclared(address: Address, known: Iterable<string>): string {
  const { scope, kind, name } = parseAddress(address)
  const prefix = `${scope}/${kind}/`
  const names = [...known].filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length))
  const match = nearest(name, names)
  return `no ${kind} named ${name} is declared on ${scope}: ${match ? `did you mean ${match}?` : 'declare it, or give its id'}`
}

function mayHide(bundle: CheckedBundle | undefined, address: Address): boolean {
  return bundle !== undefined && (bundle.partial || bundle.refused.has(parseAddress(address).name))
}

function othersThan(member: Member, holdings: readonly Holding[]): Address[] {
  return holdings.filter((holding) => holding.member !== member).map((holding) => holding.member.address)
}

function append<K, V>(lists: Map<K, V[]>, key: K, values: V[]): void {
  const list = lists.get(key)
  if (!list) lists.set(key, values)
  else for (const value of values) list.push(value)
}
