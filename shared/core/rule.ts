import * as z from 'zod'
import type { Severity } from './finding.ts'
import { SEVERITIES } from './finding.ts'

/** One entry under `rules:` in `driftwarden.yaml`. */
export const ruleSchema = z.strictObject({
  kinds: z.array(z.string()).min(1).optional().describe('The kinds that it holds for; all by default.'),
  require: z.string().min(1).max(10_000).describe('A CEL expression that must be true of each resource.'),
  severity: z.enum(SEVERITIES).optional().describe('Of a violation; high by default.'),
  message: z.string().min(1).max(500).optional().describe('Tells whoever breaks it what is wanted.'),
  except: z.array(z.string().min(1)).optional().describe('Addresses, or their starts, that it does not hold for.'),
})

/** What nothing may be, declared or not. */
export interface Rule {
  readonly name: string
  /** Absent for all. */
  readonly kinds?: readonly string[]
  /** Known to compile. */
  readonly require: string
  readonly severity: Severity
  readonly message?: string
  readonly except: readonly string[]
}

export function holdsForKind({ kinds }: Rule, kind: string): boolean {
  return kinds?.includes(kind) ?? true
}
