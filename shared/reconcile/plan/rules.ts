import type { Address } from '../../core/address.ts'
import { parseAddress } from '../../core/address.ts'
import type { Resource } from '../../core/desired-state.ts'
import { type FindingDraft, highest } from '../../core/finding.ts'
import { maskTokens } from '../../core/mask.ts'
import { clip } from '../../core/text.ts'
import type { Binding } from '../../ledger/binding.ts'
import { declaredBreaches, subjectsFor } from '../../rules/declarations.ts'
import {
  type Breach,
  describeBreaches,
  findBreaches,
  type Subject,
  wasStopped,
  withParts,
} from '../../rules/evaluate.ts'
import { isMinted } from '../minting.ts'
import { declaredElsewhere, type TargetState, unmanagedAddress } from '../observe/target-state.ts'
import type { DecisionInput } from './decision-input.ts'

// What the rules mean for a target: a finding for what is live, and no step for a declaration that breaks one.

/** No policy hides one: neither `ignore` nor `unmanaged: ignore`. */
export function violationsIn(state: TargetState): FindingDraft[] {
  const { rules } = state.desired.config
  if (rules.length === 0) return []
  const subjects = liveSubjects(state)
  const breaches = findBreaches(rules, subjects)
  return subjects.flatMap((subject) => {
    const { address, bundle, isPart } = subject
    const found = breaches.get(address)
    if (!found || isPart) return []
    const message = maskTokens(state.values.hide(`${describeBreaches('It', found)} ${adviceFor(state, subject)}`))
    const severity = highest(found.map(({ rule }) => rule.severity))
    return { address, bundle: bundle || null, type: 'violation', severity, message, changes: [] }
  })
}

/**
 * Why a declaration may not be written, although secrets still reach its resource. So that a new rule freezes nothing,
 * one that was applied before is still healed, unless that would break a rule that its resource now keeps.
 */
export function whyRulesForbid({ state, resource, live, differences }: DecisionInput): string | undefined {
  const { address, kind } = resource
  const breaches = (!live || differences.length > 0) && declaredBreaches(state.desired).get(address)
  if (!breaches) return undefined
  if (!wasApplied(resource, state.bindings.get(address))) return refusalOf(breaches)
  // A token is renewed by minting another like it.
  if (isMinted(kind)) return undefined
  if (!live) return refusalOf(breaches)
  const rules = breaches.filter((breach) => !wasStopped(breach)).map(({ rule }) => rule)
  const brokenNow = findBreaches(rules, subjectsFor(resource, live.spec)).get(address) ?? []
  return brokenNow.length < rules.length ? refusalOf(breaches) : undefined
}

/** Whether its resource has matched this very declaration. */
export function wasApplied({ hash }: Resource, binding: Binding | undefined): boolean {
  return binding?.applied === hash
}

export function refusalOf(breaches: readonly Breach[]): string {
  return `${describeBreaches('Its declaration', breaches)} It is not applied until it is changed, or is in the rule's \`except\`.`
}

function liveSubjects(state: TargetState): Subject[] {
  const declared = [...state.matches.values()].flatMap(({ resource, live, lagging }) =>
    live && !lagging ? subjectsFor(resource, live.spec) : [],
  )
  const orphans = [...state.orphans.values()].flatMap(({ address, kind, live, binding: { bundle } }) =>
    withParts({ address, kind, name: nameAt(address), bundle, declared: false, spec: live.spec }),
  )
  // The parts of what is unmanaged are unmanaged too, and so are listed by themselves.
  const unmanaged = state.unmanaged
    .filter((found) => !declaredElsewhere(state, found))
    .map((found): Subject => {
      const {
        kind,
        live: { name, spec },
      } = found
      return { address: unmanagedAddress(state, found), kind, name, bundle: '', declared: false, spec }
    })
  return [...declared, ...orphans, ...unmanaged]
}

function nameAt(address: Address): string {
  return parseAddress(address).name.replace(/~.*/s, '')
}

function adviceFor({ values }: TargetState, { declared, name }: Subject): string {
  const orExcept = "or have its address added to the rule's `except`."
  return declared
    ? `Put it right, ${orExcept}`
    : `Nobody declares "${clip(values.hide(name), 100)}": change or remove it, ${orExcept}`
}
