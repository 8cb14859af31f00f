import * as z from 'zod'
import { timestampAfter } from '../../core/clock.ts'
import { duration, toMilliseconds } from '../../core/duration.ts'
import { pause, resume, silence } from '../../usecases/commands/controls.ts'
import { requestQuarantine, requestRelease } from '../../usecases/commands/quarantine.ts'
import {
  requestInvestigation,
  requestReconcile,
  requestRevocation,
  requestRotation,
  requestScan,
} from '../../usecases/commands/request.ts'
import { scanBodySchema } from '../webhooks.ts'
import { type Operation, operation } from './operation.ts'
import { pauseSchema } from './pause-schema.ts'

const name = z.string().trim().min(1).max(500)
const reason = z.string().trim().min(1).max(500)
const UNTIL = 'write a time with its zone, such as 2027-01-31T09:00:00Z, or a duration such as 4h'
const until = z.union([z.iso.datetime({ offset: true, error: UNTIL }), duration.max(8, UNTIL)], UNTIL)
const secretChoice = z.strictObject({ name: name.describe('Its name or address.'), bundle: name.optional() })
const agentChoice = z.strictObject({ address: name.describe("An agent's address.") })

const receipt = z.object({ trace: z.string().describe('The correlation id in the logs and the history.') })
const queued = { method: 'post', status: 202, output: receipt } as const
const done = { method: 'post', status: 200, output: receipt } as const

/** Resolves to the receipt once the work is saved. */
async function saved({ trace }: { trace: string }, work: Promise<unknown>): Promise<z.infer<typeof receipt>> {
  await work
  return { trace }
}

export const ACTIONS: readonly Operation[] = [
  operation({
    ...queued,
    name: 'scan',
    summary: 'Scan one target, or all',
    input: scanBodySchema,
    run: (engine, { target }) => saved(engine, requestScan(engine, target)),
  }),
  operation({
    ...queued,
    name: 'reconcile',
    summary: 'Create and mend what is declared. It never removes or replaces anything',
    input: z.strictObject({ address: name.describe('A target, an address, or the start of one.') }),
    run: (engine, { address }) => saved(engine, requestReconcile(engine, address)),
  }),
  operation({
    ...queued,
    name: 'rotate',
    summary: 'Rotate a secret, and deliver it',
    input: secretChoice.extend({
      generation: z
        .int()
        .min(0)
        .optional()
        .describe(
          'The generation to replace. If it has been replaced already, the answer is 409 and nothing is issued.',
        ),
    }),
    run: (engine, { generation, ...choice }) => saved(engine, requestRotation(engine, choice, generation)),
  }),
  operation({
    ...queued,
    name: 'revoke',
    summary: 'Revoke a leaked value at once, bar it for good, and replace it if it has an issuer',
    input: secretChoice.extend({ reason }),
    run: (engine, input) => saved(engine, requestRevocation(engine, input, input.reason)),
  }),
  operation({
    ...queued,
    name: 'investigate',
    summary: 'Find what ran on the foreign versions of an agent. `GET investigation` then has the result',
    input: agentChoice,
    run: (engine, { address }) => saved(engine, requestInvestigation(engine, address)),
  }),
  operation({
    ...queued,
    name: 'quarantine',
    summary: "Pause an agent's deployments and interrupt its sessions, until it is released",
    input: agentChoice.extend({ reason }),
    output: receipt.extend({ warnings: z.array(z.string()) }),
    run: async (engine, { address, reason }) => ({
      trace: engine.trace,
      warnings: await requestQuarantine(engine, address, reason),
    }),
  }),
  operation({
    ...queued,
    name: 'release',
    summary: 'End a quarantine, and resume what it paused',
    input: agentChoice,
    run: (engine, { address }) => saved(engine, requestRelease(engine, address)),
  }),
  operation({
    ...done,
    name: 'silence',
    summary: 'Mute the alerts of an address, and of all beneath it',
    input: z.strictObject({
      address: name,
      until: until.describe('A time, or a duration from now. `0s` lifts a silence.'),
      reason,
    }),
    run(engine, { address, until, reason }) {
      const end = duration.safeParse(until).success ? timestampAfter(engine.clock.now(), toMilliseconds(until)) : until
      return saved(engine, silence(engine, address, new Date(end), reason))
    },
  }),
  operation({
    ...done,
    name: 'pause',
    summary: 'Stop unattended writes to one target, or to all. Scans and alerts go on',
    input: scanBodySchema.extend({ reason: reason.optional() }),
    run: (engine, { target, reason }) => saved(engine, pause(engine, target, reason)),
  }),
  operation({
    ...done,
    name: 'resume',
    summary: 'Lift the pause on one target, or every pause, and queue the work that was held back',
    input: scanBodySchema.extend({
      keep_targets: z.boolean().optional().describe('Lift only the pause on the whole service.'),
    }),
    output: receipt.extend({ lifted: z.array(pauseSchema), remaining: z.array(pauseSchema) }),
    run: async (engine, { target, keep_targets: keepTargets }) => ({
      trace: engine.trace,
      ...(await resume(engine, target, { keepTargets })),
    }),
  }),
]
