import type { Fields } from '../../core/data.ts'
import type { Resource, SecretField } from '../../core/desired-state.ts'
import { fieldsWith } from '../../core/field-path.ts'
import type { Live } from '../../core/kind.ts'
import { memoised } from '../../core/memo.ts'
import { type Difference, isAtOrBeneath } from '../../core/trait.ts'
import { compare } from '../../drift/compare.ts'
import { isIgnored } from '../../drift/ignore.ts'
import type { Binding } from '../../ledger/binding.ts'
import {
  generationHeld,
  holdsCurrentValue,
  isDeliverable,
  isWithdrawn,
  recordOf,
  type SecretRecord,
} from '../../ledger/secret-record.ts'
import { expectedSpec, handedBack } from './expected.ts'
import { compareExternal } from './external.ts'
import { unknownChanges } from './last-seen.ts'
import type { MatchedResource, TargetState } from './target-state.ts'

/** How a resource stands against its declaration. */
export interface Assessment {
  expected: Fields
  differences: Difference[]
  /**
   * Outside changes that no write of ours can undo: to a field that we do not know, or to a secret that we never had.
   * They are reported until a person accepts them, and no step is planned for them.
   */
  unmendable: Difference[]
  ignored: Difference[]
  /** Secret fields that hold an older generation than the current one. */
  behind: SecretField[]
  /** Secret fields that someone else may have written since we did. Each has a difference too. */
  overwritten: SecretField[]
  /** Secret fields whose secret has no value to send. */
  valueless: SecretField[]
}

const OVERWRITTEN = 'possibly overwritten'

export type Knowledge = Pick<TargetState, 'desired' | 'bindings' | 'secrets'> & Partial<Pick<TargetState, 'disputes'>>

/** What was last worked out about one read of a resource. */
interface Latest {
  resource?: Resource
  binding?: Binding
  assessment?: Assessment
  expected?: Fields
  differences?: Difference[]
}

const latestFor = memoised<Live, Latest>(() => ({}))

/**
 * Compares a resource with its declaration. Every finding about a difference, and every step, starts from this.
 * Without secrets it depends only on data that is replaced and never edited, so the same objects have the same answer.
 */
export function assess(known: Knowledge, { resource, live }: MatchedResource): Assessment {
  const expected = expectedSpec(resource, known.bindings)
  if (!live || resource.secrets.length > 0) return assessAfresh(known, resource, live, expected)
  const latest = latestFor(live)
  const binding = known.bindings.get(resource.address)
  const { assessment } = latest
  if (assessment?.expected === expected && latest.resource === resource && latest.binding === binding) return assessment
  return Object.assign(latest, { resource, binding, assessment: assessAfresh(known, resource, live, expected) })
    .assessment
}

function assessAfresh(known: Knowledge, resource: Resource, live: Live | undefined, expected: Fields): Assessment {
  const { kind, policy, external } = resource
  // A stand-in may overwrite a value, but nothing is made with one.
  const valueless = resource.secrets.filter(
    (field) => !recordToSend(known, field) || (!live && isWithdrawn(recordFor(known, field))),
  )
  if (!live) return { expected, differences: [], unmendable: [], ignored: [], behind: [], overwritten: [], valueless }

  const binding = known.bindings.get(resource.address)
  const counts = ({ segments }: Pick<Difference, 'segments'>): boolean =>
    !isIgnored(policy.ignore, kind.traits, segments)
  const written = policy.mode !== 'observe'
  const unsealed = written && binding?.seal !== undefined && binding.seal !== live.seal
  const overwritten = resource.secrets.filter((field) => unsealed && binding?.sent?.[field.path] && counts(field))
  const neverSent = valueless.filter(({ path }) => unsealed && !binding?.sent?.[path])
  const unmendable = [
    ...neverSent.map(({ path, segments }) => ({ path, segments, declared: 'as it was found', live: OVERWRITTEN })),
    ...unknownChanges(resource, binding?.seen, live),
  ]
  const all = [
    ...(external
      ? compareExternal({ resource, external, expected, binding, live })
      : compareOnce(kind, expected, live)),
    ...overwritten.map(({ path, segments }) => ({
      path,
      segments,
      declared: 'as we sent it',
      live: OVERWRITTEN,
    })),
    ...foreignVersion(resource, binding, live),
    ...(written ? [...folderDifference(resource, binding, unsealed), ...handedBack(resource, binding)] : []),
  ]
  if (written) all.push(...withdrawn(resource, live, binding?.sent, all.filter(counts)))
  return {
    expected,
    differences: all.filter(counts),
    unmendable: unmendable.filter(counts),
    ignored: all.filter((difference) => !counts(difference)),
    behind: fieldsBehind(known, resource),
    overwritten,
    valueless,
  }
}

/** Matching, planning and reporting each ask about the same read. A new read, or a new expected spec, is compared anew. */
function compareOnce({ traits }: Resource['kind'], expected: Fields, live: Live): readonly Difference[] {
  const latest = latestFor(live)
  if (latest.differences && latest.expected === expected) return latest.differences
  return Object.assign(latest, { expected, differences: compare(traits, expected, live.spec) }).differences
}

/** Needs the ledger alone, so it can say what to deliver before any platform is read. */
export function fieldsBehind(known: Knowledge, resource: Resource): SecretField[] {
  if (resource.policy.mode === 'observe') return []
  const sent = known.bindings.get(resource.address)?.sent
  return resource.secrets.filter((field) => {
    const record = recordToSend(known, field)
    return record && generationHeld(sent?.[field.path], record, field.key) < record.generation
  })
}

export function isOfSecret({ secrets }: Resource, { path }: Difference): boolean {
  return secrets.some((field) => field.path === path)
}

export function isResend(known: Knowledge, { address }: Resource, field: SecretField): boolean {
  const record = recordFor(known, field)
  return record !== undefined && holdsCurrentValue(known.bindings.get(address)?.sent?.[field.path], record, field.key)
}

export function recordFor(known: Knowledge, { address }: Pick<SecretField, 'address'>): SecretRecord | undefined {
  return recordOf(known.secrets, known.desired.secrets.get(address))
}

/** What to record of fields that may hold any value of their secrets. It keeps all of those from being revoked. */
export function anyValueHeld(known: Knowledge, { secrets }: Resource): Binding['sent'] {
  const entries = secrets.flatMap((field) => {
    const lineage = recordFor(known, field)?.lineage
    return lineage ? [[field.path, { lineage, key: field.key, generation: 0 }] as const] : []
  })
  return entries.length > 0 ? Object.fromEntries(entries) : undefined
}

function recordToSend(known: Knowledge, field: SecretField): SecretRecord | undefined {
  const record = recordFor(known, field)
  return (isDeliverable(record) || isWithdrawn(record)) && !known.disputes?.has(field.address) ? record : undefined
}

const WITHDRAWN = 'a secret that is no longer declared'

/** Whether only the ledger knows of it, so that its live side is no value to keep. */
export function isWithdrawal({ live }: Difference): boolean {
  return live === WITHDRAWN
}

/** The top-level field that a secret at this path is sent with, and is replaced with. */
export function carrierOf({ kind }: Resource, path: string): string | undefined {
  return Object.values(kind.traits).find(({ carriedBy }) => carriedBy && isAtOrBeneath(path, carriedBy))?.carriedBy
}

/** Secrets that were sent and are no longer declared. Each stays until its carrier is written, for whatever reason. */
function withdrawn({ kind, secrets }: Resource, live: Live, sent: Binding['sent'], others: Difference[]): Difference[] {
  const undeclared = Object.keys(sent ?? {}).filter((path) => !secrets.some((field) => field.path === path))
  if (undeclared.length === 0) return []
  return fieldsWith(kind.traits, live.spec, ({ carriedBy }) => carriedBy)
    .filter(
      ({ path, trait }) => undeclared.includes(path) && !others.some(({ segments }) => segments[0] === trait.carriedBy),
    )
    .map(({ path, segments }) => ({ path, segments: segments.slice(0, 1), declared: undefined, live: WITHDRAWN }))
}

export function holdsFolder({ folder }: Resource, binding: Binding | undefined): boolean {
  const held = binding?.folder
  return folder !== undefined && held !== undefined && (held === folder.hash || folder.aliases.includes(held))
}

function folderDifference(resource: Resource, binding: Binding | undefined, unsealed: boolean): Difference[] {
  const { folder } = resource
  if (!folder || (holdsFolder(resource, binding) && !unsealed)) return []
  const describe = (hash: string): string => `contents ${hash.slice(0, 12)}`
  const live = binding?.folder && !unsealed ? describe(binding.folder) : 'a version that someone else uploaded'
  return [{ path: folder.path, segments: folder.segments, declared: describe(folder.hash), live }]
}

/** Files cannot be read back. So where we do not write them, each new version is unknown until a person accepts it. */
function foreignVersion(resource: Resource, binding: Binding | undefined, live: Live): Difference[] {
  if (binding?.version === undefined || binding.version === live.version) return []
  const path = unwrittenFolder(resource)
  return path
    ? [{ path, segments: [path], declared: `version ${binding.version}`, live: `version ${live.version}` }]
    : []
}

/** The field whose files someone else uploads. Another tool's own files say which version is right. */
export function unwrittenFolder({ kind, folder, policy, external }: Resource): string | undefined {
  if (external || (folder && policy.mode !== 'observe')) return undefined
  return Object.keys(kind.traits).find((field) => kind.traits[field]?.folder)
}

export function isForeignVersion(resource: Resource, { path }: Difference): boolean {
  return path === unwrittenFolder(resource)
}
