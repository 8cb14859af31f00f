import type { ZodObject, ZodType } from 'zod'
import type { Clock } from './clock.ts'
import type { Fields } from './data.ts'
import type { DriftEvent } from './event.ts'
import type { Fetch } from './http.ts'
import type { CredentialRef } from './placeholder.ts'
import type { Secret } from './secret.ts'

/** The open alerts that stand for several things. By each one's key, the keys of the things that have yet to end. */
export type AlertGroups = Map<string, Set<string>>

/** Where alerts go. An event stays in the outbox until it is sent, so it arrives at least once, and may arrive twice. */
export interface Destination {
  /** Splits events into what one `send` can take, keeping the order of those about one address. */
  batches(events: readonly DriftEvent[]): DriftEvent[][]
  /**
   * Resolves once the destination has taken the whole batch, and has updated `groups`, which are saved with that fact.
   * A `RemoteError` of status 400, 413 or 422 says that it never will. After any other, the batch is sent again later.
   */
  send(batch: readonly DriftEvent[], groups?: AlertGroups): Promise<void>
}

export interface DestinationContext {
  /** Timed, size-limited and never redirected. */
  fetch: Fetch
  clock: Clock
  credential(reference: CredentialRef): Promise<Secret>
}

/** One `type` under `alerts:`. */
export interface DestinationType<Settings = Fields> {
  name: string
  summary: string
  /** Its own keys, beside the routing keys that every destination has. */
  settings: ZodObject & ZodType<Settings>
  /** People read it, so it is spared what is routine or is about to end by itself. Programs get every event. */
  forPeople?: true
  /** Whether an event ends something that this destination keeps open. It is sent whatever `min_severity` or a silence says. */
  closes?(event: DriftEvent): boolean
  /** Reads its credentials, and sends nothing. */
  open(settings: Settings, context: DestinationContext): Promise<Destination>
}

export function defineDestination<Settings>(type: DestinationType<Settings>): DestinationType {
  return type as unknown as DestinationType
}
