type Log = (fields: Record<string, unknown>, message: string) => void

/** The part of pino that the engine uses. */
export interface Logger {
  debug: Log
  info: Log
  warn: Log
  error: Log
  child(fields: Record<string, unknown>): Logger
}
