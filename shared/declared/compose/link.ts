import { type Address, parseAddress } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import type { Problem } from '../../core/errors.ts'
import { walkDependencies } from '../../core/order.ts'
import { someOf } from '../../core/text.ts'
import type { CheckedBundle } from '../check/bundle.ts'
import type { Declaration, KeyClaim, Reference } from '../check/declaration.ts'
import { placeOf, problemIn } from '../entry.ts'
import { nearest } from '../nearest.ts'

export interface Owner {
  declaration: Declaration
  claim: KeyClaim
}

/** Why some declarations cannot be in force together. */
export type Conflict =
  | { type: 'overlap'; sides: [Owner, Owner] }
  | { type: 'cycle'; declarations: Declaration[] }
  /** `follows` marks one that another problem accounts for. */
  | {
      type: 'unmet'
      declaration: Declaration
      reference: Reference
      owner?: Owner
      problem: Problem
      follows?: boolean
    }

export interface Links {
  conflicts: Conflict[]
  /** The declarations that claim what each one mentions. */
  mentioned: ReadonlyMap<Declaration, readonly Address[]>
}

/** Looking for the nearest name reads every address, so only the first few unknown ones get a suggestion. */
const SUGGESTIONS = 20

/** Resolves each reference. One reaches only its own bundle and those in its `uses`, whether by ref or by id. */
export function link(bundles: ReadonlyMap<string, CheckedBundle>): Links {
  const owners = ownersOf([...bundles.values()].flatMap(({ declarations }) => declarations))
  const conflicts = overlapsIn(owners)
  const needs = new Map<Declaration, Declaration[]>()
  const mentioned = new Map<Declaration, Address[]>()
  let unknownRefs = 0

  for (const [name, bundle] of bundles) {
    const reach = [name, ...bundle.scope.grant.uses]
    for (const declaration of bundle.declarations) {
      for (const reference of declaration.references) {
        const held = owners.get(reference.key) ?? []
        const current = held.filter(({ claim }) => !claim.former)
        const owner = current.find((owner) => reach.includes(owner.declaration.bundle)) ?? current[0]
        const unmet = (message: string, follows?: boolean): void => {
          const problem = problemIn(declaration.entry, { path: reference.path, message })
          conflicts.push({ type: 'unmet', declaration, reference, owner, problem, follows })
        }
        const objection = owner ? objectionTo(owner, reference, reach) : held[0] && renamed(held[0])
        if (objection) unmet(objection)
        else if (reference.by === 'mention') append(mentioned, declaration, othersThan(declaration, current))
        else if (owner && reference.by !== 'id') append(needs, declaration, [owner.declaration])
        else if (reference.by === 'secret' && bundle.refused.has(parseAddress(reference.key).name)) {
          unmet(`${reference.key} was refused: put its declaration right`, true)
        } else if (reference.by === 'ref' && !reach.some((other) => bundles.get(other)?.external?.unread)) {
          const known = unknownRefs++ < SUGGESTIONS ? owners.keys() : []
          const follows = reach.some((other) => mayHide(bundles.get(other), reference.key))
          unmet(undeclared(reference.key, known), follows)
        }
      }
    }
  }
  const { cycles } = walkDependencies(needs.keys(), (declaration) => needs.get(declaration) ?? [])
  for (const declarations of cycles) conflicts.push({ type: 'cycle', declarations })
  return { conflicts, mentioned }
}

export function ownersOf(declarations: readonly Declaration[]): Map<string, Owner[]> {
  const owners = declarations.flatMap((declaration) => declaration.claims.map((claim) => ({ declaration, claim })))
  return groupBy(owners, ({ claim }) => claim.key)
}

/** A conflict as it is told when nobody is known to have been there first. */
export function problemsOf(conflict: Conflict): Problem[] {
  if (conflict.type === 'overlap') return [overlapProblem(conflict.sides[1], conflict.sides[0])]
  if (conflict.type === 'cycle')
    return conflict.declarations.slice(0, 1).map((one) => cycleProblem(one, conflict.declarations))
  return conflict.follows ? [] : [conflict.problem]
}

export function overlapProblem({ declaration, claim }: Owner, rival: Owner): Problem {
  const sameBundle = declaration.bundle === rival.declaration.bundle
  const place = placeOf(rival.declaration.entry, rival.claim.path)
  const other = sameBundle ? place : `bundle ${rival.declaration.bundle} (${place})`
  const both = [declaration, rival.declaration]
  const external = both.find(({ resource }) => resource?.external && claim.key === resource.address)
  const ifDistinct = external ? `, so if they are two resources, give bundle ${external.bundle} a prefix` : ''
  const advice = claim.former || rival.claim.former ? 'take moved_from out' : `only one may have it${ifDistinct}`
  const claimant = sameBundle ? '' : `bundle ${declaration.bundle} claims `
  const message = `${claimant}${claim.key}${sameBundle ? ' is also claimed by' : ', and so does'} ${other}: ${advice}`
  return problemIn(declaration.entry, { path: claim.path, message })
}

export function cycleProblem({ entry }: Declaration, cycle: readonly Declaration[]): Problem {
  const names = cycle.map((declaration) => `${declaration.address} (${placeOf(declaration.entry)})`)
  const circle = cycle.length === 1 ? `${names[0]} needs itself` : `${someOf(names, 5)} need each other in a cycle`
  return problemIn(entry, { path: [], message: `${circle}: take one link out` })
}

function overlapsIn(owners: ReadonlyMap<string, Owner[]>): Conflict[] {
  const conflicts: Conflict[] = []
  const told = new Map<Declaration, Declaration>()
  for (const group of owners.values()) {
    const sole = group.length > 1 ? group.find(({ claim }) => !claim.shared) : undefined
    if (!sole) continue
    for (const other of group) {
      // A copied declaration repeats its address, its id and its claims, and one message will do.
      if (other === sole || told.get(other.declaration) === sole.declaration) continue
      if (other.declaration === sole.declaration && !other.claim.former) continue
      told.set(other.declaration, sole.declaration)
      conflicts.push({ type: 'overlap', sides: [sole, other] })
    }
  }
  return conflicts
}

function objectionTo({ declaration }: Owner, reference: Reference, reach: readonly string[]): string | undefined {
  const inReach = reach.includes(declaration.bundle)
  if (inReach && (reference.bundle === undefined || reference.bundle === declaration.bundle)) return undefined
  const owner = `${reference.key} belongs to bundle ${declaration.bundle} (${placeOf(declaration.entry)})`
  if (!inReach) return `${owner}: have ${declaration.bundle} added to bundles.${reach[0]}.uses`
  return `${owner}: write { ref: ${declaration.bundle}/${parseAddress(reference.key).name} }`
}

function renamed({ declaration, claim }: Owner): string {
  return `${claim.key} has moved (${placeOf(declaration.entry, claim.path)}): name ${parseAddress(declaration.address).name} instead`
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

function othersThan(declaration: Declaration, owners: readonly Owner[]): Address[] {
  return owners.filter((owner) => owner.declaration !== declaration).map((owner) => owner.declaration.address)
}

function append<K, V>(lists: Map<K, V[]>, key: K, values: V[]): void {
  const list = lists.get(key)
  if (!list) lists.set(key, values)
  else for (const value of values) list.push(value)
}
