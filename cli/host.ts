import type { Readable, Writable } from 'node:stream'

export type InputStream = Readable & { isTTY?: boolean }
export type OutputStream = Writable & { isTTY?: boolean; columns?: number }

/** All that the command line takes from its process. */
export interface Host {
  readonly stdin: InputStream
  stdout: OutputStream
  stderr: OutputStream
  env: Record<string, string | undefined>
  cwd: string
  /** Raised by the first Ctrl-C. */
  signal: AbortSignal
  startedAt: Date
}
