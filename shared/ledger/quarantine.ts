import * as z from 'zod'

const signed = z.object({ actor: z.string(), at: z.string(), trace: z.string() })

const runningSchema = z.object({
  id: z.string(),
  /** False for a session that is idle, and whose workflow runs go on. */
  active: z.boolean(),
  workflow_runs: z.array(z.string()),
})
export type Running = z.infer<typeof runningSchema>

/** A person's word that a resource must not run. It is saved before anything is sent, so any later scan can carry on. */
export const quarantineSchema = signed.extend({
  target: z.string(),
  /** As it was then. The id is what counts, so a rename lifts nothing. */
  address: z.string(),
  id: z.string(),
  reason: z.string(),
  /** What would start sessions on it. `resume` is saved just before we pause one, and only those are ever resumed. */
  launchers: z.array(z.object({ id: z.string(), address: z.string(), resume: z.boolean() })),
  /** What the last check found. A session stays listed until it is seen to have stopped. */
  running: z.array(runningSchema),
  problems: z.array(z.string()),
  /** There has been a check since it was asked for. */
  checked: z.literal(true).optional(),
  /** A person has ended it, and what it paused has yet to be resumed. */
  release: signed.optional(),
})
export type Quarantine = z.infer<typeof quarantineSchema>
export type HeldLauncher = Quarantine['launchers'][number]

export function isSameQuarantine(a: Pick<Quarantine, 'target' | 'id'>, b: Pick<Quarantine, 'target' | 'id'>): boolean {
  return a.target === b.target && a.id === b.id
}

export function withLauncher(quarantine: Quarantine, held: HeldLauncher): Quarantine {
  return { ...quarantine, launchers: [...quarantine.launchers.filter(({ id }) => id !== held.id), held] }
}
