import type { ZodObject, ZodType } from 'zod'
import type { Clock } from './clock.ts'
import type { Fields } from './data.ts'
import type { DriftEvent } from './event.ts'
import type { Fetch } from './http.ts'
import type { CredentialRef } from './placeholder.ts'
import type { Secret } from './secret.ts'

/** Where alerts go. An event stays in the outbox until it is sent, so it arrives at least once, and may arrive twice. */
export interface Destination {
  /** Splits events into what one `send` can take, keeping the order of those about one address. */
  batches(events: readonly DriftEvent[]): DriftEvent[][]
  /** Resolves once the destination has taken the whole batch. If it throws, all of the batch is sent again later. */
  send(batch: readonly DriftEvent[]): Promise<void>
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
  /** Whether an event ends something that this destination keeps open. It is sent whatever `min_severity` says. */
  closes?(event: DriftEvent): boolean
  /** Reads its credentials, and sends nothing. */
  open(settings: Settings, context: DestinationContext): Promise<Destination>
}

export function defineDestination<Settings>(type: DestinationType<Settings>): DestinationType {
  return type as unknown as DestinationType
}
