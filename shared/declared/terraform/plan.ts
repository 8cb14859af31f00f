import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import * as z from 'zod'
import { type Fields, isFields, own } from '../../core/data.ts'
import { type Problem, UserError } from '../../core/errors.ts'
import { maskTokens } from '../../core/mask.ts'
import { jsonFields } from '../../core/redactor.ts'
import { holdsForKind } from '../../core/rule.ts'
import { problemAt } from '../entry.ts'
import { type ExternalContext, targetFor } from '../external/placing.ts'
import type { Contents } from '../stored/revision.ts'
import { contentsOf } from './reader.ts'
import { resourceTypeOf } from './resources.ts'
import { cleaned, type Instance, markedPaths, readWithinLimit } from './state.ts'

const planSchema = z.object({
  format_version: z.string().regex(/^[01]\./),
  planned_values: z.object({}),
  errored: z.boolean().optional(),
  resource_changes: z
    .array(
      z.object({
        address: z.string(),
        mode: z.string(),
        type: z.string(),
        provider_name: z.string().optional(),
        change: z.object({
          actions: z.array(z.string()),
          after: z.custom<Fields>(isFields).nullish(),
          after_unknown: z.unknown().optional(),
          after_sensitive: z.unknown().optional(),
        }),
      }),
    )
    .optional(),
})

/** A bundle as it will be once a plan is applied. A change that a rule holds for, and that cannot be read, is a problem. */
export async function readPlan(path: string, shownAs: string, context: ExternalContext): Promise<Contents> {
  const { data } = planSchema.safeParse(jsonFields(legacyHookDecode(await readWithinLimit(path, shownAs))))
  if (!data)
    throw new UserError(`${shownAs} is not a Terraform plan in JSON: give the output of \`terraform show -json PLAN\``)
  if (data.errored) throw new UserError(`${shownAs} is of a plan that failed, and may lack changes: plan again`)
  const planned = (data.resource_changes ?? []).flatMap(({ address, mode, type, provider_name, change }) => {
    if (mode === 'data' || !change.after) return []
    const attributes = cleaned(
      withIds(change.after, change.after_unknown) as Fields,
      markedPaths(change.after_sensitive),
    )
    return { address, type, provider: provider_name, attributes, isChanged: change.actions.join() !== 'no-op' }
  })
  const contents = contentsOf(planned, { ...context, grant: { ...context.grant, path: shownAs } })
  const read = new Set(contents.entries.map(({ provenance }) => provenance?.label))
  const unread = planned.filter((one) => one.isChanged && !read.has(maskTokens(one.address)) && hasRule(one, context))
  const problems = unread.map(
    ({ address }): Problem =>
      problemAt(
        shownAs,
        `${address} cannot be checked against the rules, since a value that it needs is sensitive, invalid or known only after apply`,
      ),
  )
  return { ...contents, problems }
}

function hasRule(instance: Instance, context: ExternalContext): boolean {
  const type = resourceTypeOf(instance)
  const kind = 'reason' in type ? undefined : context.catalog.kinds.get(type.kind)
  if (!kind || 'reason' in targetFor(kind, context)) return false
  return context.config.rules.some((rule) => holdsForKind(rule, kind.name))
}

/** Gives a stand-in to each id that is known only after apply. Any other such value stays absent. */
function withIds(value: unknown, unknown: unknown, key = ''): unknown {
  if (unknown === true) return /(^|_)id$/.test(key) ? 'not_yet_applied' : undefined
  if (Array.isArray(value) && Array.isArray(unknown))
    return value.map((item, index) => withIds(item, unknown[index], key.replace(/s$/, '')))
  if (!isFields(value) || !isFields(unknown)) return value
  return Object.fromEntries(
    Object.keys({ ...value, ...unknown }).map((name) => [name, withIds(own(value, name), own(unknown, name), name)]),
  )
}
