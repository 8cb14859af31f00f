import * as z from 'zod'
import { type Fields, own } from '../../core/data.ts'
import { UserError } from '../../core/errors.ts'
import { defineKind } from '../../core/kind.ts'
import type { PistraClient } from './client.ts'
import { asData, checkContent, literalFaults, mapping, pathName } from './content.ts'
import { FIELD_TYPES, FIELDS, fieldFault, fieldsIn } from './deployment.ts'
import { checkHolder, entryClaims, entryMentions, entryName, liveEntry } from './entry.ts'
import { readInventory } from './inventory.ts'
import { bySource } from './splice.ts'
import { guardsAccess, widensUnder } from './widening.ts'

const schema = z
  .strictObject({
    source: pathName.describe('The source that holds it.'),
    name: z
      .enum(FIELDS, `a Pistra field is one of ${FIELDS.join(', ')}: name the declaration so, or set name in its spec`)
      .optional()
      .describe("Which field; the declaration's name by default."),
    value: z
      .union([z.string(), z.number(), z.array(z.unknown()), mapping])
      .describe('Never empty or zero. A block may be given as YAML text.'),
  })
  .superRefine(({ name, value }, context) => {
    // What a value means depends on the field, so one that takes the declaration's name is checked by `normalise`.
    if (name === undefined) return
    if (!isText(name)) return checkContent(context, 'value', value, (data) => [fieldFault(name, data)])
    for (const message of [fieldFault(name, value), ...literalFaults(value)]) {
      if (message) context.addIssue({ code: 'custom', path: ['value'], message })
    }
  })

export const field = defineKind<PistraClient, z.infer<typeof schema>, Fields>({
  name: 'pistra.field',
  summary: 'One top-level field of a Pistra deployment, such as its guardrails.',
  schema,
  traits: {
    name: { immutable: true },
    value: {
      widens: (difference, spec) => widensUnder(spec?.name, difference),
      presenceCounts: (_steps, spec) => guardsAccess(spec.name),
    },
  },
  normalise({ source, name: given, value }, declarationName) {
    const name = given ?? declarationName
    const issues = given ? undefined : schema.safeParse({ source, name, value }).error?.issues
    if (issues) throw new UserError(issues.map((issue) => issue.message).join('; '))
    return { source, name, value: isText(name) && typeof value === 'string' ? value.trim() : asData(value) }
  },
  identity: entryName,
  recognisedBy: 'identity',
  removals: ['remove'],

  async list(reader) {
    return (await reader.once(readInventory)).sources.flatMap(({ name: source, revision, document }) =>
      fieldsIn(document).map((name) => liveEntry({ source, name, value: document[name] }, revision)),
    )
  },
  check: checkHolder,
  batch: bySource,
  claims: entryClaims,
  mentions: entryMentions,
})

function isText(name: string): boolean {
  return own(FIELD_TYPES, name) === 'text'
}
