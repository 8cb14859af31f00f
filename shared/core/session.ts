import type { Fields } from './data.ts'
import type { Secret } from './secret.ts'
import type { PathSegment } from './trait.ts'

/** A resource at one of its versions. */
export interface Pinned {
  readonly id: string
  readonly version: number
}

/** One piece of work on a platform, done by a resource such as an agent. It holds nothing of what was said in it. */
export interface Session {
  readonly id: string
  readonly createdAt: string
  /** The platform's own word. */
  readonly status: string
  /** It is at work, or about to be. */
  readonly active: boolean
  /** What it was started on. */
  readonly lead: Pinned
  /** The fields of the lead's spec that a session may override, as this one has them. */
  readonly snapshot: Fields
  /** What the lead may hand work to. */
  readonly delegates: readonly Pinned[]
  /** It may have runs that go on while it is idle. */
  readonly hasWorkflows: boolean
  /** The id of the launcher that started it. Its secrets went to the session. */
  readonly launcher?: string
  /** It can use every secret of a resource whose id is beneath one of these, as `vault/credential` is. */
  readonly vaults: readonly string[]
  readonly repositories: readonly { id: string; url: string }[]
  /** The id of where it runs. */
  readonly environment: string
}

/** A resource that starts sessions by itself, such as a deployment. */
export interface Launcher {
  readonly id: string
  /** `halted`: the platform paused it after an error, or it has ended. */
  readonly state: 'active' | 'paused' | 'halted'
  /** The ids of the lead of its sessions, and of that lead's delegates. */
  readonly runs: readonly string[]
}

export interface SessionQuery {
  /** Only those that this id leads. Nothing selects by delegate. */
  lead?: string
  /** Only those that this id started. */
  launcher?: string
  /** By default all, ended ones included. */
  state?: 'active' | 'idle'
  /** Only those created from then on. */
  since?: string
  /** About how many of the newest to read. */
  limit: number
}

/** What a webhook says of a session. */
export interface SessionHint {
  id: string
  started: boolean
}

/**
 * The trait of a kind that runs in sessions. Incidents know a platform only through this. Nothing here archives or
 * deletes, and nothing reads a conversation. Failed calls throw `RemoteError`.
 */
export interface Sessions<Client = unknown> {
  launcherKind: string
  vaultKind: string
  /** What a person can do about sessions that an interrupt has not stopped, the mildest first. */
  strongerSteps: readonly string[]
  /** Reads a webhook whose signature has been checked. */
  hint(body: unknown): SessionHint | undefined

  list(client: Client, query: SessionQuery): Promise<{ sessions: Session[]; whole: boolean }>
  get(client: Client, id: string): Promise<Session | undefined>
  /** The ids of a session's workflow runs that have not ended. No interrupt ends one. */
  openRuns(client: Client, id: string): Promise<string[]>
  /** Only asks. The session may go on for a while, and may be started again. */
  interrupt(client: Client, id: string): Promise<void>
  /** Replaces the session's copy of one of its launcher's secret fields. It does nothing if the session has none. */
  sendSecret(client: Client, session: Session, field: readonly PathSegment[], value: Secret): Promise<void>

  launchers(client: Client): Promise<Launcher[]>
  launcher(client: Client, id: string): Promise<Launcher | undefined>
  /** Changes nothing else, so it leaves no marker. */
  setPaused(client: Client, id: string, paused: boolean): Promise<void>

  /** Who changed the resource nearest to each time, or null. Throws a `UserError` if the target has no key for that. */
  actors(client: Client, id: string, times: readonly string[]): Promise<(string | null)[]>
}

/** The versions at which a session may run a resource. */
export function versionsIn({ lead, delegates }: Session, id: string): number[] {
  return [lead, ...delegates].flatMap((pinned) => (pinned.id === id ? pinned.version : []))
}
