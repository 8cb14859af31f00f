import type { ZodObject, ZodType } from 'zod'
import type { AccessTokens } from './access-tokens.ts'
import type { Clock } from './clock.ts'
import type { Fields } from './data.ts'
import type { Fetch } from './http.ts'
import type { Kind } from './kind.ts'
import type { CredentialRef } from './placeholder.ts'
import type { Secret } from './secret.ts'

/** What a platform is given to reach one target. */
export interface Connection {
  /** Paced, timed, size-limited and never redirected. It waits out `Retry-After`, and retries failed reads. */
  fetch: Fetch
  clock: Clock
  /** Throws a `UserError` that says how to supply a credential that has no value. */
  credential(reference: CredentialRef): Promise<Secret>
  /** Wraps a value obtained some other way, so that it is scrubbed from errors too. */
  protect(value: string): Secret
  /** An environment variable of the command line's. A deployed function has none. */
  variable(name: string): Secret | undefined
  accessTokens: AccessTokens
  /** A signed-in person's session, from `sessionVariable`. Only a command that a person runs has one. */
  session?: Secret
}

/** Read-only data for `driftwarden get`. */
export interface Query<Client> {
  summary: string
  /** As `--help` shows it: `<id>` if required, `[id]` if not. */
  argument?: string
  run(client: Client, argument: string | undefined): Promise<unknown>
}

/** Which resource a webhook is about. The resource is then read afresh, since webhooks come late and out of order. */
export interface Hint {
  kind: string
  id: string
  /** Trouble that the platform reports nowhere else. It stands until the resource's secrets are next sent. Empty text ends it. */
  trouble?: string
}

export interface ReadPace {
  /** So many reads go out at once, before the pace applies. */
  burst: number
  perMinute: number
}

/** How the transport renews the target's lease, so that no request outlasts it and meets another run's writes. */
export interface LeaseHooks {
  /** Awaited just before each write leaves, so that none is sent on a lease that has run out. */
  beforeWrite?(): Promise<void>
  /** Awaited before each read, and during a long wait. It makes the lease outlast one more request, and never throws. */
  keepAlive?(): Promise<void>
  /** True while a scan reads without the lease. Under a pace, any other request to the target then goes first. */
  givesWay?(): boolean
}

/**
 * One service that resources live on. The engine knows it only through this and its kinds. All its calls go through
 * `Connection.fetch`, so the caller may rely on each being paced and bounded, and on `LeaseHooks` being called for it.
 */
export interface Platform<Client = unknown, Settings = Fields> {
  name: string
  /** A target's own keys, beside those that every target has. */
  settings: ZodObject & ZodType<Settings>
  kinds: readonly Kind<Client>[]
  queries: Readonly<Record<string, Query<Client>>>
  sessionVariable?: string
  /** How fast a target reads unless it sets `requests_per_minute`, where others share the quota. */
  readPace?: ReadPace
  /** Its kinds list through `Reader.part` and have `get`, so a scan can read the lists before it takes the lease. */
  listsInParts?: true
  /** Sends nothing. Loads the platform's SDK, so that other runs need not. */
  connect(settings: Settings, connection: Connection): Promise<Client>
  /** Proves the endpoint and the credential, and that each list which these kinds need answers. By default, all kinds. */
  ping(client: Client, kinds?: readonly string[]): Promise<void>
  /** The workspace that the replies to this client have named, where the platform names one. */
  workspaceOf?(client: Client): string | undefined
  /** Reads a webhook whose signature has been checked. Undefined for an event that concerns none of `kinds`, by default all. */
  hint?(body: unknown, kinds?: readonly string[]): Hint | undefined
  /** For a hint whose kind is not a declarable one: the resource that it is about. */
  follow?(client: Client, hint: Hint): Promise<Hint | undefined>
}

export function definePlatform<Client, Settings>(platform: Platform<Client, Settings>): Platform {
  return platform as unknown as Platform
}
