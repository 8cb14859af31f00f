import type { Clock } from './clock.ts'
import type { Logger } from './logger.ts'
import type { Redactor } from './redactor.ts'
import type { Runtime } from './runtime.ts'

/** What one command, request or job may use. It lasts no longer than that work, and nor do the secrets that it read. */
export interface Run extends Runtime {
  clock: Clock
  log: Logger
  /** Knows every value that `secrets` has handed to this run. */
  redactor: Redactor
  /** Who the history names: a person, an API role, or `driftwarden`. */
  actor: string
  /** The correlation id. */
  trace: string
  /** True near a deadline or after Ctrl-C: finish what is in flight, save, and start nothing new. */
  shouldStop(): boolean
  progress(activity: string, done: number, total: number): void
}
