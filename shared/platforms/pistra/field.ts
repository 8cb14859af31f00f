import * as z from 'zod'
import { type Fields, own } from '../../core/data.ts'
import { defineKind } from '../../core/kind.ts'
import type { PistraClient } from './client.ts'
import { asData, checkContent, literalFaults, mapping, pathName } from './content.ts'
import { FIELD_TYPES, FIELDS, fieldFault, fieldsIn } from './deployment.ts'
import { checkHolder, entryClaims, entryMentions, entryName, liveEntry } from './entry.ts'
import { readInventory } from './inventory.ts'
import { bySource } from './splice.ts'
import { widensUnder } from './widening.ts'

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
    if (name === undefined || !isText(name)) {
      checkContent(context, 'value', value, (data) => [name !== undefined && fieldFault(name, data)])
      return
    }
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
    value: { widens: (difference, spec) => widensUnder(spec?.name, difference) },
  },
  normalise({ source, name: given, value }, declarationName) {
    const name = given ?? declarationName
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
