import * as z from 'zod'
import { isFields, own } from '../../core/data.ts'
import { folderRef, secretRef } from '../../core/placeholder.ts'

type Schema = z.core.$ZodType
type Leaf = z.core.$ZodTypes

/** A value that is kept as it was typed, until it is used somewhere that says what it should be. */
export const asTyped = z.unknown()

/** What a schema allows at one place in a document. */
export class Site {
  /** The schema does not know this place. */
  readonly unknown: boolean
  /** Anything goes, so that placeholders are plain data here and beneath. */
  readonly freeForm: boolean
  readonly asTyped: boolean
  readonly takesText: boolean
  readonly takesFile: boolean
  readonly takesVar: boolean
  readonly writeOnly: boolean
  readonly folder: boolean
  readonly isList: boolean
  /** It takes keys that users choose. */
  readonly isMap: boolean
  /** The keys that it knows by name. */
  readonly keys: readonly string[]

  readonly #schemas: readonly Schema[]
  readonly #leaves: Leaf[] = []
  readonly #objects: z.core.$ZodObject[]
  readonly #children = new Map<string | undefined, Site>()
  readonly #variants = new Map<unknown, Site>()
  #discriminator: string | undefined
  #item: Site | undefined

  constructor(schemas: readonly Schema[]) {
    this.#schemas = schemas
    for (const schema of schemas) this.#flatten(schema)
    const leaves = this.#leaves
    const types = new Set<string>(leaves.map((leaf) => leaf._zod.def.type))
    this.#objects = leaves.filter((leaf) => leaf instanceof z.core.$ZodObject)
    this.keys = [...new Set(this.#objects.flatMap((object) => Object.keys(object._zod.def.shape)))]

    const hasField = (key: string, schema: Schema): boolean =>
      this.#objects.some((object) => own(object._zod.def.shape, key) === schema)
    const isJson = ['string', 'number', 'boolean', 'array', 'record'].every((type) => types.has(type))
    this.unknown = leaves.length === 0
    this.asTyped = schemas.includes(asTyped)
    this.freeForm = isJson || ['any', 'unknown', 'custom'].some((type) => types.has(type))
    this.takesText = types.has('string') || leaves.some((leaf) => [...(leaf._zod.values ?? [])].some(isText))
    this.writeOnly = hasField('secret', secretRef.shape.secret) && !this.takesText
    this.folder = hasField('dir', folderRef.shape.dir)
    this.isList = leaves.some((leaf) => itemsOf(leaf).length > 0)
    this.isMap = leaves.some(restOf)
    this.takesFile = types.has('string') && !this.freeForm && !this.keys.includes('file')
    this.takesVar =
      !this.freeForm && !this.writeOnly && !this.keys.includes('var') && leaves.some((leaf) => !restOf(leaf))
  }

  accepts(value: unknown): boolean {
    return this.#schemas.some((schema) => z.safeParse(schema, value).success)
  }

  /** The part of a discriminated union that `value` picks. */
  variant(value: unknown): Site {
    const key = this.#discriminator
    if (key === undefined || !isFields(value)) return this
    const tag = own(value, key)
    const known = this.#variants.get(tag)
    if (known) return known
    const picked = this.#objects.filter((object) => own(object._zod.def.shape, key)?._zod.values?.has(tag as string))
    if (picked.length === 0) return this
    const variant = new Site(picked)
    this.#variants.set(tag, variant)
    return variant
  }

  child(step: string | number): Site {
    if (this.freeForm) return this
    if (typeof step === 'number') {
      this.#item ??= new Site(this.#leaves.flatMap(itemsOf))
      return this.#item
    }
    const key = this.keys.includes(step) ? step : undefined
    const known = this.#children.get(key)
    if (known) return known
    const named = (leaf: Leaf): Schema | undefined =>
      key !== undefined && leaf instanceof z.core.$ZodObject ? own(leaf._zod.def.shape, key) : undefined
    const child = new Site(this.#leaves.flatMap((leaf) => named(leaf) ?? restOf(leaf) ?? []))
    this.#children.set(key, child)
    return child
  }

  #flatten(schema: Schema): void {
    const leaf = schema as Leaf
    const { def } = leaf._zod
    if ('discriminator' in def) this.#discriminator ??= String(def.discriminator)
    if (def.type === 'union') for (const option of def.options) this.#flatten(option)
    else if (def.type === 'intersection') for (const side of [def.left, def.right]) this.#flatten(side)
    else if (def.type === 'lazy') this.#flatten(def.getter())
    else if (def.type === 'pipe') this.#flatten(def.in)
    else if ('innerType' in def) this.#flatten(def.innerType)
    else if (def.type !== 'never') this.#leaves.push(leaf)
  }
}

/** The schema of the values under keys that users choose. */
function restOf({ _zod: { def } }: Leaf): Schema | undefined {
  if (def.type === 'record') return def.valueType
  return def.type === 'object' && def.catchall?._zod.def.type !== 'never' ? def.catchall : undefined
}

function itemsOf({ _zod: { def } }: Leaf): readonly Schema[] {
  if (def.type === 'array') return [def.element]
  return def.type === 'tuple' ? [...def.items, ...(def.rest ? [def.rest] : [])] : []
}

function isText(value: unknown): boolean {
  return typeof value === 'string'
}
