import * as z from 'zod'
import { someOf } from '../../core/text.ts'
import { type Engine, readService } from '../../engine/engine.ts'
import { type Quarantine, quarantineSchema, type Running } from '../../ledger/quarantine.ts'

export const openQuarantineSchema = quarantineSchema
  .pick({ address: true, id: true, actor: true, at: true, reason: true, running: true, problems: true })
  .extend({
    state: z.enum(['queued', 'holding', 'releasing']).describe('`queued`: no worker has acted on it yet.'),
    paused: z.array(z.string()).describe('What it has paused, and a release would resume.'),
  })
export type OpenQuarantine = z.infer<typeof openQuarantineSchema>

/** As the last check left them. It reads no platform. */
export async function listQuarantines(engine: Engine): Promise<OpenQuarantine[]> {
  return ((await readService(engine)).quarantines ?? []).map(describeQuarantine)
}

export function describeQuarantine({ launchers, checked, release, ...quarantine }: Quarantine): OpenQuarantine {
  const { address, id, actor, at, reason, running, problems } = quarantine
  return {
    ...{ address, id, actor, at, reason, running, problems },
    state: release ? 'releasing' : checked ? 'holding' : 'queued',
    paused: launchers.flatMap((held) => (held.resume ? held.address : [])),
  }
}

export function describeRunning({ id, active, workflow_runs }: Running): string {
  const runs = workflow_runs.length > 0 && `No interrupt ends its workflow runs: ${someOf(workflow_runs)}.`
  if (active) return `${id} is still running. An interrupt waits for the tool call in hand.${runs ? ` ${runs}` : ''}`
  return `${id} is idle. ${runs || 'Its workflow runs could not be read.'}`
}
