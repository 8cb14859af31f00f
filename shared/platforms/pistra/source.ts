import * as z from 'zod'
import { type Fields, groupBy, isFields } from '../../core/data.ts'
import { RemoteError } from '../../core/errors.ts'
import { defineKind, type Live } from '../../core/kind.ts'
import type { Trait } from '../../core/trait.ts'
import type { PistraClient, StoredSource } from './client.ts'
import { asData, checkContent, checkedName, mapping, pathName } from './content.ts'
import { COLLECTIONS, entriesIn, FIELDS, fieldFault, fieldsIn, objectsIn } from './deployment.ts'
import { field } from './field.ts'
import { heldElsewhere, idOf, isNamedList, parseSource, readInventory, readSource, type Source } from './inventory.ts'
import { mentionsIn, sourceClaim } from './mentions.ts'
import { object } from './object.ts'
import { guardsAccess, widensDocument } from './widening.ts'
import { rewrite } from './yaml-edit.ts'

/** These configure one process, and take effect from its own file alone. */
const NODE_KEYS = ['listeners', 'cluster', 'admin', 'tls']

const schema = z
  .strictObject({
    name: pathName.optional().describe("The source's name; the declaration's by default."),
    document: z.union([z.string(), mapping]).describe('All of the source, in place or as YAML text.'),
  })
  .superRefine(({ document }, context) => checkContent(context, 'document', document, documentFaults))

type Spec = Omit<Source, 'revision'>

const byName: Trait = { keyedBy: (object) => String(object.name) }

export const source = defineKind<PistraClient, z.infer<typeof schema>, Spec>({
  name: 'pistra.source',
  summary: 'A whole Pistra source, which nothing else writes.',
  schema,
  traits: {
    name: { immutable: true },
    document: {
      widens: widensDocument,
      presenceCounts: ([, key, inside]) => guardsAccess(key) && inside !== undefined,
    },
    ...Object.fromEntries(COLLECTIONS.map((collection) => [`document.${collection}`, byName])),
  },
  normalise: (declared, name) => ({ name: checkedName(declared.name ?? name), document: documentOf(declared) }),
  identity: (spec) => String(spec.name),
  recognisedBy: 'identity',
  removals: ['remove'],

  list: async (reader) => (await reader.once(readInventory)).sources.map(toLive),
  async check(reader, spec) {
    const { holders } = await reader.once(readInventory)
    return entriesIn(documentOf(spec)).flatMap((entry) => {
      const holder = holders.get(entry)
      return holder === undefined || holder === spec.name ? [] : heldElsewhere(entry, holder)
    })
  },

  // A moved revision means a second writer on a document that should have one, so none of these tries again.
  create: (client, { spec }) => put(client, spec, undefined),
  async update(client, { spec, live }) {
    const stored = await readSource(client, spec.name, live.revision)
    if (stored?.revision === live.revision) return put(client, spec, stored)
    throw new RemoteError(`Someone else is writing source ${spec.name}: find that writer, then apply again.`, 409)
  },
  async remove(client, { live }) {
    await client.deleteSource(live.name, live.revision ?? 0)
    return 'remove'
  },

  claims: (spec) => [sourceClaim(spec.name), ...entriesIn(documentOf(spec))].map((name) => ({ name })),
  parts(spec) {
    const [source, document] = [spec.name, documentOf(spec)]
    const objects = COLLECTIONS.flatMap((collection) =>
      objectsIn(document, collection).map(({ name, ...body }) => ({
        kind: object,
        name,
        spec: { source, collection, name, body },
      })),
    )
    const fields = fieldsIn(document).map((name) => ({
      kind: field,
      name,
      spec: { source, name, value: document[name] },
    }))
    return [...objects, ...fields]
  },
  mentions(spec) {
    const document = documentOf(spec)
    const itsOwn = new Set(entriesIn(document))
    return mentionsIn(document).filter((name) => !itsOwn.has(name))
  },
})

function documentOf(spec: Fields): Fields {
  const data = asData(spec.document)
  return isFields(data) ? data : {}
}

function toLive({ name, revision, document }: Source): Live {
  return { id: idOf(name), name, spec: { name, document }, revision }
}

async function put(client: PistraClient, { name, document }: Spec, stored: StoredSource | undefined): Promise<Live> {
  const text = rewrite(parseSource(name, stored), document)
  const revision = await client.putSource(name, { document: text, revision: stored?.revision ?? 0 })
  return toLive({ name, document, revision })
}

function documentFaults(document: unknown): (string | false)[] {
  // An emptied file is more likely an accident than a wish to empty the source.
  if (!isFields(document)) return ['write a mapping, such as providers: [...], or {} for an empty source']
  const repeated = [...groupBy(entriesIn(document), String)].filter(([, copies]) => copies.length > 1)
  return [
    ...NODE_KEYS.map((key) => key in document && `${key} belongs in each node's own file: take it out`),
    ...COLLECTIONS.map(
      (key) => !isNamedList(document[key] ?? []) && `write ${key} as a list of objects, each with a name`,
    ),
    ...FIELDS.map((key) => key in document && fieldFault(key, document[key])),
    ...repeated.map(([entry]) => `${entry} is defined twice: keep one`),
  ]
}
