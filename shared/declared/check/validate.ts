import type * as z from 'zod'
import { isFields, own } from '../../core/data.ts'
import type { SchemaNode } from '../../core/schema-node.ts'
import { nodeOf } from '../../core/schema-node.ts'
import { plural } from '../../core/text.ts'
import type { Entry, Fault, Path } from '../entry.ts'
import { nearest, suggest } from '../nearest.ts'

type Issue = z.core.$ZodIssue

interface Place {
  path: Path
  value: unknown
  node: SchemaNode
}

/** Marks an issue for which the schema has no words of its own. */
const UNWORDED = '\0'

// Zod passes over this key unchecked, so it is shown the key under another name.
const PROTO = '__proto__'
const STAND_IN = '__proto__$'

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  tuple: 'a list',
  object: 'keys and values',
  record: 'keys and values',
  never: 'nothing',
}

/** Every fault of an entry, each at its real cause. No message quotes a value. */
export function faultsOf({ document: written, faults = [] }: Entry, schema: z.ZodType): readonly Fault[] {
  const document = holdsProto(written) ? withStandIns(written) : written
  if (schema.safeParse(document).success) return faults
  const issues = schema.safeParse(document, { error: () => UNWORDED }).error?.issues ?? []
  const unfilled = new Set(faults.map(({ path }) => path.join('\0')))
  const follows = ({ path }: Fault): boolean => path.some((_, end) => unfilled.has(path.slice(0, end + 1).join('\0')))
  const found = explainAll(issues, { path: [], value: document, node: nodeOf(schema).variant(document) })
  const told = found.map((fault) => ({
    ...fault,
    path: fault.path.map((step) => (step === STAND_IN ? PROTO : step)),
  }))
  return [...faults, ...told.filter((fault) => !follows(fault))]
}

function holdsProto(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false
  return Object.hasOwn(value, PROTO) || Object.values(value).some(holdsProto)
}

function withStandIns(value: unknown): unknown {
  if (!isFields(value)) return Array.isArray(value) ? value.map(withStandIns) : value
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [key === PROTO ? STAND_IN : key, withStandIns(field)]),
  )
}

function explainAll(issues: readonly Issue[], from: Place): Fault[] {
  return issues.flatMap((issue) => explain(issue, descend(from, issue.path), from))
}

function descend(from: Place, steps: readonly PropertyKey[]): Place {
  return steps.reduce<Place>((place, key) => {
    const step = typeof key === 'number' ? key : String(key)
    const { value: parent } = place
    const value = Array.isArray(parent) ? parent[Number(step)] : isFields(parent) ? own(parent, `${step}`) : undefined
    return { path: [...place.path, step], value, node: place.node.child(step).variant(value) }
  }, from)
}

function explain(issue: Issue, place: Place, from: Place): Fault[] {
  const { path, value, node } = place
  const say = (message: string): Fault[] => [{ path, message }]
  if (issue.code === 'unrecognized_keys') {
    if (node.writeOnly) return say('write { secret: NAME } here: no other value, file or var can stand for a secret')
    if (issue.message === UNWORDED) return issue.keys.map((key) => unknownKey(key, place))
  }
  if (value === undefined && issue.code !== 'custom' && issue.path.length > 0) {
    if (isMisspelt(String(path.at(-1)), descend(from, issue.path.slice(0, -1)))) return []
    const choices = choicesOf(issue)
    return say(`this is required: ${choices.length ? `use one of ${choices.join(', ')}` : 'add it'}`)
  }
  if (issue.code === 'custom' && issue.params?.onlyIfWritten)
    return [{ path, message: issue.message, onlyIfWritten: true }]
  if (issue.message !== UNWORDED) return say(issue.message)
  if (issue.code === 'invalid_key') return explainAll(issue.issues, place)
  if (issue.code !== 'invalid_union' || issue.errors.length === 0) return say(wordsFor([issue], value))

  const [closest] = issue.errors.filter((branch) => !branch.some(isMismatch)).sort((a, b) => cost(a) - cost(b))
  if (closest) return explainAll(closest, place)
  const mismatches = issue.errors.flat().filter(isMismatch)
  return say(mismatches.find(({ message }) => message !== UNWORDED)?.message ?? wordsFor(mismatches, value))
}

/** Whether a branch of a union is for another sort of value altogether. */
function isMismatch(issue: Issue): boolean {
  if (issue.path.length > 0) return false
  if (issue.code === 'invalid_union') return issue.errors.every((branch) => branch.some(isMismatch))
  return issue.code === 'invalid_type' || issue.code === 'invalid_value'
}

/** How far a value is from a branch of a union. A wrong tag, such as `type`, counts for most. */
function cost(branch: readonly Issue[]): number {
  const costOf = (issue: Issue): number => {
    if (issue.code === 'unrecognized_keys') return 2 * issue.keys.length
    return issue.path.length === 1 && choicesOf(issue).length === 1 ? 100 : 1
  }
  return branch.reduce((sum, issue) => sum + costOf(issue), 0)
}

function unknownKey(key: string, { path, value, node }: Place): Fault {
  const fields = isFields(value) ? value : {}
  const unused = node.keys.filter((known) => !Object.hasOwn(fields, known) && known !== '$schema')
  // `{ token:abc }` and `{ token: a,bc }` turn a value into a key, which must not be shown.
  if (!nearest(key, unused) && (own(fields, key) === null || !/^[\p{L}\p{N}_$.-]{1,40}$/u.test(key))) {
    return { path, message: 'this holds a stray key: put a space after each colon, and quote text that has a comma' }
  }
  const belongsInSpec = !nearest(key, unused) && path.length === 0 && node.child('spec').keys.includes(key)
  return { path: [...path, key], message: `unknown key: ${belongsInSpec ? 'put it under spec' : suggest(key, unused)}` }
}

/** A missing key is not worth a second message when a misspelling of it has one. */
function isMisspelt(key: string, { value, node }: Place): boolean {
  const written = isFields(value) ? Object.keys(value) : []
  return written.some((other) => !node.keys.includes(other) && nearest(other, node.keys) === key)
}

function choicesOf(issue: Issue): string[] {
  if (issue.code === 'invalid_value') return issue.values.map(String)
  if (issue.code !== 'invalid_union') return []
  return 'options' in issue && issue.options ? issue.options.map(String) : []
}

function expectations(issue: Issue): string[] {
  if (issue.code === 'invalid_type' && issue.expected === 'boolean') return ['true', 'false']
  if (issue.code === 'invalid_type') return [own(TYPE_NAMES, issue.expected) ?? issue.expected]
  if (issue.code === 'invalid_union' && issue.errors.length) return issue.errors.flat().flatMap(expectations)
  return choicesOf(issue)
}

function wordsFor(issues: readonly Issue[], value: unknown): string {
  const expected = [...new Set(issues.flatMap(expectations))]
  if (expected.length === 0) return issues.map(boundOf).join('; ')
  const match = typeof value === 'string' ? nearest(value, issues.flatMap(choicesOf)) : undefined
  if (match !== undefined) return `unknown value: did you mean ${match}?`
  const list = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(expected)
  return `expected ${list}${issues.some(({ code }) => code === 'invalid_type') ? `, but found ${sortOf(value)}` : ''}`
}

function boundOf(issue: Issue): string {
  if (issue.code === 'invalid_format') return `write it in the form ${issue.pattern ?? issue.format}`
  if (issue.code === 'not_multiple_of') return `use a multiple of ${issue.divisor}`
  if (issue.code !== 'too_big' && issue.code !== 'too_small') return 'this value is not allowed here'
  const bound = Number(issue.code === 'too_big' ? issue.maximum : issue.minimum)
  const unit = own<string>({ string: 'character', array: 'item' }, issue.origin)
  if (unit && issue.code === 'too_small' && bound === 1) return 'this may not be empty'
  const [inclusive, exclusive] = issue.code === 'too_big' ? ['at most', 'less than'] : ['at least', 'more than']
  return `use ${issue.inclusive === false ? exclusive : inclusive} ${unit ? plural(bound, unit) : bound}`
}

function sortOf(value: unknown): string {
  if (value === null || value === undefined) return 'nothing'
  return own(TYPE_NAMES, Array.isArray(value) ? 'array' : typeof value) ?? typeof value
}
