import { readFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import writeFileAtomic from 'write-file-atomic'
import * as z from 'zod'
import { UserError } from '../shared/core/errors.ts'
import { jsonFields } from '../shared/core/redactor.ts'
import { someOf } from '../shared/core/text.ts'
import { assertSamePlan } from '../shared/usecases/commands/reviewed-plan.ts'
import type { Host } from './host.ts'
import type { Proposal } from './proposal.ts'

const FORMAT = 1

const digests = z.record(z.string(), z.string())

const planFileSchema = z.object({
  driftwarden_plan: z.literal(FORMAT),
  stack: z.string().nullable(),
  selection: z.object({
    address: z.string().optional(),
    bundle: z.string().optional(),
    prune: z.boolean().optional(),
    recreate: z.boolean().optional(),
  }),
  rotations: z.array(z.looseObject({ address: z.string() })),
  steps: z.array(z.looseObject({ address: z.string(), changes: z.array(z.looseObject({})) })),
  unpushed: z.array(z.string()),
  basis: z.object({ files: digests, workspaces: digests }),
})
export type PlanFile = z.infer<typeof planFileSchema>

/** It holds no more than `plan --json` prints, and so no secret. */
export async function writePlanFile({ cwd }: Host, file: string, proposal: Proposal, stack?: string): Promise<void> {
  const { widening, selection, rotations, steps, unpushed, basis } = proposal
  const saved = {
    driftwarden_plan: FORMAT,
    stack: stack ?? null,
    widening,
    selection,
    rotations,
    steps,
    unpushed,
    basis,
  }
  await writeFileAtomic(resolve(cwd, file), `${JSON.stringify(saved, null, 2)}\n`).catch(
    ({ code }: NodeJS.ErrnoException) => {
      throw new UserError(
        `the plan could not be written to ${file} (${code}): give --out a file in a folder that exists`,
      )
    },
  )
}

export async function readPlanFile({ cwd }: Host, file: string): Promise<PlanFile> {
  const bytes = await readFile(resolve(cwd, file)).catch(({ code }: NodeJS.ErrnoException) => {
    throw new UserError(
      `${file} ${code === 'ENOENT' ? 'does not exist' : `could not be read (${code})`}: check the path`,
    )
  })
  const fields = jsonFields(legacyHookDecode(bytes))
  const { data } = planFileSchema.safeParse(fields)
  if (data) return data
  const isNewer = Number(fields?.driftwarden_plan) > FORMAT
  throw new UserError(
    isNewer
      ? `${file} was made by a newer Driftwarden: upgrade this one`
      : `${file} is not a whole saved plan: make one with \`driftwarden plan --out FILE\``,
  )
}

export function assertMadeFor({ stack: saved }: PlanFile, stack: string | undefined): void {
  const name = (one?: string | null): string => (one ? `the stack ${one}` : 'a local run')
  if (saved !== (stack ?? null)) throw new UserError(`the plan was made for ${name(saved)}, and this is ${name(stack)}`)
}

export function assertNothingMoved(saved: PlanFile, fresh: Proposal): void {
  assertSamePlan(saved, fresh)
  const overwritten = fresh.unpushed.filter((bundle) => !saved.unpushed.includes(bundle))
  if (overwritten.length === 0) return
  throw new UserError(
    `nothing was applied, since someone has pushed ${someOf(overwritten)} since the plan was made. Make a new plan`,
  )
}
