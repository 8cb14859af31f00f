import { groupBy, mapValues } from '../../core/data.ts'
import type { Kind } from '../../core/kind.ts'
import { maskTokens } from '../../core/mask.ts'
import { type Session, versionsIn } from '../../core/session.ts'
import { plural, sentence, someOf } from '../../core/text.ts'
import type { Difference } from '../../core/trait.ts'
import type { ValueFinder } from '../../core/value-digest.ts'
import { toChange } from '../../drift/changes.ts'
import { compare } from '../../drift/compare.ts'
import type { ExposedSession, Investigation } from '../../ledger/investigation.ts'
import { assess } from '../../reconcile/observe/assess.ts'
import { readVersions, type Version } from '../../reconcile/observe/versions.ts'
import { type Engine, readSecretRecords } from '../engine.ts'
import { valueFinder } from '../value-digests.ts'
import { listSessions } from './list-sessions.ts'
import { reachableSecrets } from './reachable-secrets.ts'
import { addressOfId, readerFor, type Subject } from './subject.ts'

/** Each costs a request to the activity feed. */
const MAX_ACTORS = 20

export interface Scope {
  /** Leaves out the sessions that began before it, and the earlier versions that no later session ran. */
  since?: Date
  /** The first version to read. */
  from?: number
  /** How many of the newest sessions each list may give. */
  limit: number
  /** From a read that has loaded it already. */
  values?: ValueFinder
}

/** A part of the answer, and the sentences that say what it lacks. */
interface Seen<T> {
  value: T
  unseen: string[]
}

/** Reads only. It throws if the versions cannot be read, and otherwise says what it could not see. */
export async function investigate(
  engine: Engine,
  client: unknown,
  subject: Subject,
  scope: Scope,
): Promise<Investigation> {
  const { known, address, id } = subject
  const at = engine.clock.now().toISOString()
  const every = await readVersions(readerFor(engine, known, client), subject, scope.from)
  const found = await readExposed(engine, client, subject, every, scope)
  const { exposed, complete, byVersion } = found.value
  const used = new Set(exposed.map(({ version }) => version))
  const versions = every.filter((one) => used.has(one.version) || !scope.since || new Date(timeOf(one)) >= scope.since)
  const actors = await readActors(engine, client, subject, versions)
  const records = await readSecretRecords(engine, known.desired)
  const values = scope.values ?? (await valueFinder(engine, records))
  const secrets = await reachableSecrets(
    engine,
    known,
    records,
    exposed.map(({ session }) => session),
  )
  const safe = (text: string): string => maskTokens(values.hide(text))
  const nameOf = namer(subject)
  const describe = ({ session, version, overrides }: Exposure): ExposedSession => ({
    ...{ id: session.id, at: session.createdAt, status: session.status, running: session.active, version },
    via: session.lead.id === id ? null : nameOf(subject.kind.name, session.lead.id),
    overrides: overrides.map(({ path }) => safe(path)),
    deployment: session.launcher ? nameOf(subject.sessions.launcherKind, session.launcher) : null,
    vaults: session.vaults.map((vault) => nameOf(subject.sessions.vaultKind, vault)),
    repositories: session.repositories.map(({ url }) => safe(url)),
  })
  return {
    ...{ address, id, at },
    versions: versions.map((one) => ({
      ...{ version: one.version, at: timeOf(one), ours: one.ours },
      ...{ by: actors.value.get(one.version) ?? null, widened: one.widened },
      sessions: byVersion ? (byVersion.get(one.version)?.length ?? 0) : null,
      changes: one.differences.map((difference) => toChange(difference, values)),
    })),
    sessions: exposed.map(describe),
    secrets,
    unseen: [...found.unseen, ...actors.unseen, ...limitsOf(exposed)].map(safe),
    complete,
  }
}

/** How a version stands against today's declaration. Undefined for what nobody declared. */
export function againstDeclaration(
  { known, resource }: Subject,
  { live }: Version,
): ReturnType<typeof assess> | undefined {
  return resource && assess({ ...known, secrets: new Map() }, { resource, live, notes: [] })
}

interface Exposure {
  session: Session
  version: number
  overrides: Difference[]
}

async function readExposed(
  engine: Engine,
  client: unknown,
  subject: Subject,
  versions: readonly Version[],
  { since, limit }: Scope,
): Promise<Seen<{ exposed: Exposure[]; complete: boolean; byVersion?: Map<number, number[]> }>> {
  const foreign = versions.filter((version) => isForeign(subject, version))
  const query = { since: since?.toISOString(), limit }
  // No session can have had a version as its delegate before that version was made.
  const first = foreign[0] && new Date(timeOf(foreign[0]))
  const asDelegate = first ? { since: (since && since > first ? since : first).toISOString(), limit } : false
  try {
    const { sessions, whole } = await listSessions(client, subject, query, asDelegate)
    const byNumber = new Map(versions.map((one) => [one.version, one]))
    const suspect = new Set(foreign.map(({ version }) => version))
    const exposed = new Map(
      sessions.flatMap((session) => exposureOf(subject, session, byNumber, suspect)).map((one) => [one.session, one]),
    )
    const doubtful = sessions
      .filter((session) => !exposed.has(session))
      .map((session) => versionsIn(session, subject.id).filter((one) => (byNumber.get(one)?.ours ?? null) === null))
      .filter(({ length }) => length > 0)
    const numbers = [...new Set(doubtful.flat())].map(String)
    const unseen = [
      !whole &&
        `Only the newest ${plural(limit, 'session')} of a longer list were read, so older ones may be exposed too.`,
      doubtful.length > 0 &&
        `The ledger cannot tell who wrote version ${someOf(numbers, 10)}, so ${plural(doubtful.length, 'session')} on that may be exposed too.`,
    ].filter((note) => note !== false)
    const byVersion = groupBy(
      sessions.flatMap((session) => [...new Set(versionsIn(session, subject.id))]),
      (one) => one,
    )
    return { value: { exposed: [...exposed.values()], complete: unseen.length === 0, byVersion }, unseen }
  } catch (error) {
    const unseen = [sentence(`Its sessions could not be read: ${engine.redactor.explain(error)}`)]
    return { value: { exposed: [], complete: false }, unseen }
  }
}

/** What its rightful owner wrote is not ours either. That is told by its being what is declared. */
function isForeign(subject: Subject, version: Version): boolean {
  if (version.ours !== false) return false
  const { resource, binding } = subject
  const hadAnotherOwner =
    resource?.policy.mode === 'observe' || version.version <= (binding?.authorship?.since ?? Infinity)
  return !hadAnotherOwner || againstDeclaration(subject, version)?.differences.length !== 0
}

/** Where a session differs from the version that leads it. */
export function overridesIn({ snapshot }: Session, { traits }: Kind, { live }: Version): Difference[] {
  return compare(
    traits,
    mapValues(snapshot, (_value, field) => live.spec[field]),
    snapshot,
  )
}

function exposureOf(
  { id, kind }: Subject,
  session: Session,
  versions: ReadonlyMap<number, Version>,
  foreign: ReadonlySet<number>,
): Exposure[] {
  const { lead } = session
  const ran = lead.id === id ? versions.get(lead.version) : undefined
  const overrides = ran ? overridesIn(session, kind, ran) : []
  const version = overrides.length > 0 ? lead.version : versionsIn(session, id).find((one) => foreign.has(one))
  return version === undefined ? [] : [{ session, version, overrides }]
}

async function readActors(
  engine: Engine,
  client: unknown,
  { id, sessions }: Subject,
  versions: readonly Version[],
): Promise<Seen<Map<number, string | null>>> {
  const others = versions.filter(({ ours }) => !ours)
  const asked = others.slice(-MAX_ACTORS)
  try {
    const actors = await sessions.actors(client, id, asked.map(timeOf))
    const value = new Map(asked.map(({ version }, index) => [version, actors[index] ?? null]))
    const unmatched = others.flatMap(({ version }) => (value.get(version) ? [] : String(version)))
    const unseen = [
      actors.some(Boolean) &&
        'Each actor is a match by time with the activity feed, which records no version. It is no proof.',
      unmatched.length > 0 &&
        `No actor was found for version ${someOf(unmatched, 10)}. The feed can lag by a minute, and only the latest ${MAX_ACTORS} are looked up.`,
    ]
    return { value, unseen: unseen.filter((note) => note !== false) }
  } catch (error) {
    return {
      value: new Map(),
      unseen: [sentence(`Who made the changes is not known: ${engine.redactor.explain(error)}`)],
    }
  }
}

function limitsOf(exposed: readonly Exposure[]): string[] {
  const sessions = exposed.map(({ session }) => session)
  return [
    sessions.some(({ vaults }) => vaults.length > 0) &&
      'Only secrets that Driftwarden manages are named. Those vaults may hold other credentials.',
    sessions.some(({ launcher, repositories }) => !launcher && repositories.length > 0) &&
      'A session that no deployment started got its repository tokens from whoever started it. Which ones is not shown.',
    'A deleted session leaves no trace, and nor does an override that was undone. No conversation was read.',
  ].filter((note) => note !== false)
}

/** Thousands of sessions name the same few things, and each look-up goes through every binding. */
function namer({ known }: Subject): (kind: string, id: string) => string {
  const names = new Map<string, string>()
  return (kind, id) => {
    const name = names.get(id) ?? addressOfId(known, kind, id)
    names.set(id, name)
    return name
  }
}

function timeOf({ live }: Version): string {
  return live.updatedAt ?? ''
}
