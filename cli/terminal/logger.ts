import type { Logger } from '../../shared/core/logger.ts'
import type { Output } from './output.ts'

const ignore = (): void => undefined

export const SILENT: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore, child: () => SILENT }

export async function jsonLogger(out: Output, level: 'debug' | 'warn'): Promise<Logger> {
  const { default: pino } = await import('pino')
  const log: Logger = pino(
    { level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (name) => ({ level: name }) } },
    { write: (line) => out.note(line.trimEnd()) },
  )
  return log
}
