import * as z from 'zod'
import { type Fields, isFields, withKey } from '../../core/data.ts'
import { UserError } from '../../core/errors.ts'
import { defineKind } from '../../core/kind.ts'
import type { PistraClient } from './client.ts'
import { asData, checkContent, mapping, pathName } from './content.ts'
import { COLLECTIONS, objectsIn } from './deployment.ts'
import { checkHolder, entryClaims, entryMentions, entryName, liveEntry } from './entry.ts'
import { readInventory } from './inventory.ts'
import { bySource } from './splice.ts'
import { guardsAccess, widensUnder } from './widening.ts'

const schema = z
  .strictObject({
    source: pathName.describe('The source that holds it. The first object written creates it.'),
    collection: z.enum(COLLECTIONS),
    name: z.string().min(1).optional().describe("The object's name; the declaration's by default."),
    body: z
      .union([z.string(), mapping])
      .optional()
      .describe('Its other keys, in place or as YAML text. With no body, the object only has to exist.'),
  })
  .superRefine(({ body = {} }, context) =>
    checkContent(context, 'body', body, (data) => [!isFields(data) && 'write keys and values, or {} for none']),
  )

export const object = defineKind<PistraClient, z.infer<typeof schema>, Fields>({
  name: 'pistra.object',
  summary: 'One named object in a Pistra source, such as a provider or a budget.',
  schema,
  traits: {
    collection: { immutable: true },
    name: { immutable: true },
    body: {
      widens: (difference, spec) => widensUnder(spec?.collection, difference),
      presenceCounts: (_steps, spec) => guardsAccess(spec.collection),
    },
  },
  normalise({ source, collection, name: given, body }, declarationName) {
    const name = given ?? declarationName
    if (body === undefined) return { source, collection, name }
    const data = asData(body) as Fields
    if ((data.name ?? name) !== name) {
      throw new UserError(`the body names another object than ${name}: move its name out, to stand beside collection`)
    }
    return { source, collection, name, body: withKey(data, 'name', undefined) }
  },
  identity: entryName,
  recognisedBy: 'identity',
  removals: ['remove'],
  onlyAsserts,

  async list(reader) {
    return (await reader.once(readInventory)).sources.flatMap(({ name: source, revision, document }) =>
      COLLECTIONS.flatMap((collection) =>
        objectsIn(document, collection).map(({ name, ...body }) =>
          liveEntry({ source, collection, name, body }, revision),
        ),
      ),
    )
  },
  async check(reader, spec, match) {
    if (!onlyAsserts(spec)) return checkHolder(reader, spec, match)
    const holder = (await reader.once(readInventory)).holders.get(entryName(spec))
    if (holder === spec.source) return []
    const next = holder ? `It is in source ${holder}: name that one.` : "Ask that source's owner to add it."
    return [
      {
        type: 'missing',
        message: `${entryName(spec)} is required in source ${spec.source}, and is not there. ${next}`,
      },
    ]
  },
  batch: bySource,
  claims: (spec) => (onlyAsserts(spec) ? [] : entryClaims(spec)),
  mentions: entryMentions,
})

function onlyAsserts(spec: Fields): boolean {
  return spec.body === undefined
}
