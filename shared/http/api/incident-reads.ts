import * as z from 'zod'
import { describeIncident, savedInvestigationSchema } from '../../usecases/queries/incident.ts'
import { listQuarantines, openQuarantineSchema } from '../../usecases/queries/quarantines.ts'
import { type Operation, operation } from './operation.ts'

const reading = { method: 'get', status: 200 } as const

export const INCIDENT_READS: readonly Operation[] = [
  operation({
    ...reading,
    name: 'quarantines',
    summary: 'Every quarantine, with what its last check found still running',
    input: z.strictObject({}),
    output: z.object({ quarantines: z.array(openQuarantineSchema) }),
    run: async (engine) => ({ quarantines: await listQuarantines(engine) }),
  }),
  operation({
    ...reading,
    name: 'investigation',
    summary: 'The latest investigation of an agent, made for a high alert or on request',
    input: z.strictObject({ address: z.string().min(1).max(500) }),
    output: z.object({ investigation: savedInvestigationSchema.nullable() }),
    run: async (engine, { address }) => ({
      investigation: (await describeIncident(engine, address))?.investigation ?? null,
    }),
  }),
]
