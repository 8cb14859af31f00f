import * as z from 'zod'
import { idOrRef, ref } from '../../core/placeholder.ts'
import type { Traits } from '../../core/trait.ts'

export const agentReference = z.strictObject({
  type: z.literal('agent'),
  id: idOrRef,
  version: z.int().min(1).optional(),
})
export type AgentReference = z.infer<typeof agentReference>

/** An id or a `{ ref }`, each short for a reference with no version. */
export const agentShorthands = [z.string().min(1), ref] as const

export function expandAgent<Other extends { type: string }>(
  entry: z.infer<typeof idOrRef> | Other,
): AgentReference | Other {
  return typeof entry === 'string' || !('type' in entry) ? { type: 'agent', id: entry } : entry
}

/** The API pins an agent that is named without a version to its latest, once, at the time of the write. */
export function agentReferenceTraits(pattern: string, shared: Traits[string] = {}): Traits {
  return {
    [`${pattern}.id`]: { ...shared, ref: 'claude.agent', pins: 'version' },
    [`${pattern}.version`]: { ...shared, platformPicks: 'any' },
  }
}
