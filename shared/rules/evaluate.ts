import { type Address, covers, parseAddress } from '../core/address.ts'
import type { Fields } from '../core/data.ts'
import type { Kind } from '../core/kind.ts'
import { holdsForKind, type Rule } from '../core/rule.ts'
import { clip, printable, sentence } from '../core/text.ts'
import { type Answer, Evaluator, type Variables } from './expression.ts'
import { finishesWithin } from './time-limit.ts'
import { visibleSpec } from './visible-spec.ts'

/** For one rule on one resource, which as a rule takes microseconds. */
const TIME_LIMIT_MS = 500
/** A rule that has run away this often is not tried on the remaining resources, or it would hold up the whole scan. */
const MAX_STOPS = 3

const TOO_SLOW = 'it takes too long'

/** A declaration, or something live. */
export interface Subject {
  address: Address
  kind: Kind
  name: string
  /** Empty for what is unmanaged. */
  bundle: string
  declared: boolean
  spec: Fields
  /** Set where this is only a part of what has the address. */
  isPart?: true
}

/** A rule that a subject did not pass. */
export interface Breach {
  rule: Rule
  /** The part of the subject that is at fault, such as one object of a Pistra source. */
  part?: string
  /** Why the rule could not be evaluated. That is never taken as a pass. */
  error?: string
}

interface Check {
  rule: Rule
  subject: Subject
}

/** The one evaluator of rules. It gives an entry for each address that breaks any, and makes no request. */
export function findBreaches(rules: readonly Rule[], subjects: readonly Subject[]): Map<Address, Breach[]> {
  const checks = subjects.flatMap((subject) =>
    rules.filter((rule) => holdsFor(rule, subject)).map((rule) => ({ rule, subject })),
  )
  const answers = answerAll(checks)
  const breaches = new Map<Address, Breach[]>()
  for (const [index, { rule, subject }] of checks.entries()) {
    const answer = answers[index]
    if (answer === true) continue
    const earlier = breaches.get(subject.address) ?? []
    if (earlier.some((breach) => breach.rule === rule)) continue
    const part = subject.isPart && `${subject.kind.name} ${printable(clip(subject.name, 100))}`
    breaches.set(subject.address, [...earlier, { rule, part, error: answer ? answer.error : undefined }])
  }
  return breaches
}

/** A subject, and what it holds that is of another kind, so that no rule is escaped by declaring the whole. */
export function withParts(whole: Subject): Subject[] {
  const parts = whole.kind.parts?.(whole.spec)
  return parts ? [whole, ...parts.map((part): Subject => ({ ...whole, ...part, isPart: true }))] : [whole]
}

export function wasStopped({ error }: Breach): boolean {
  return error === TOO_SLOW
}

/** Whole sentences. `who` is their subject, such as "It". */
export function describeBreaches(who: string, breaches: readonly Breach[]): string {
  const describe = ({ rule: { name, message }, part, error }: Breach): string => {
    const fault = error
      ? `does not pass the rule ${name}, which could not be evaluated (${error})`
      : `breaks the rule ${name}`
    return sentence(`${who} ${fault}${part ? `, in its ${part}` : ''}${message ? `: ${message}` : ''}`)
  }
  return breaches.map(describe).join(' ')
}

function holdsFor(rule: Rule, { kind, address }: Subject): boolean {
  // What was replaced stays at `ADDRESS~ID` until it is removed.
  const isExcepted = (start: string): boolean => covers(start, address) || address.startsWith(`${start}~`)
  return holdsForKind(rule, kind.name) && !rule.except.some(isExcepted)
}

/** One timer covers as many checks as fit. A check has run away only if it used up a whole timer by itself. */
function answerAll(checks: readonly Check[]): Answer[] {
  const answers: Answer[] = []
  const stops = new Map<Rule, number>()
  while (answers.length < checks.length) {
    const first = answers.length
    const answer = answerer()
    const finished = finishesWithin(TIME_LIMIT_MS, () => {
      for (const check of checks.slice(first)) {
        answers.push(stops.get(check.rule) === MAX_STOPS ? { error: TOO_SLOW } : answer(check))
      }
    })
    const stuck = !finished && answers.length === first && checks[first]
    if (!stuck) continue
    answers.push({ error: TOO_SLOW })
    stops.set(stuck.rule, (stops.get(stuck.rule) ?? 0) + 1)
  }
  return answers
}

/** The checks of one subject come together, and share its variables. */
function answerer(): (check: Check) => Answer {
  const evaluator = new Evaluator()
  let last: { subject: Subject; variables: Variables } | undefined
  return ({ rule, subject }) => {
    if (last?.subject !== subject) last = { subject, variables: variablesOf(subject) }
    return evaluator.evaluate(rule.require, last.variables)
  }
}

function variablesOf({ address, kind, name, bundle, declared, spec }: Subject): Variables {
  return { spec: visibleSpec(kind, spec), kind: kind.name, name, target: parseAddress(address).scope, bundle, declared }
}
