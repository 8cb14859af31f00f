import * as z from 'zod'
import { isFields, own } from './data.ts'
import { literalsOf } from './literals.ts'
import { memoised } from './memo.ts'
import { folderRef, secretRef } from './placeholder.ts'

/** A value that is kept as it was typed, until it is used somewhere that says what it should be. */
export const asTyped = z.unknown()

/** The root of a schema. It is made once, since it keeps what it has worked out about the places beneath it. */
export const nodeOf = memoised((schema: z.ZodType) => new SchemaNode([schema]))

/** What a schema allows at one place in a document, with the branches of a union taken together. */
export class SchemaNode {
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

  readonly #schemas: readonly z.ZodType[]
  /** The schemas without their wrappers and unions. */
  readonly #leaves: z.ZodType[] = []
  readonly #objects: z.ZodObject[]
  readonly #children = new Map<string | number | undefined, SchemaNode>()
  readonly #variants = new Map<unknown, SchemaNode>()
  #discriminator: string | undefined

  constructor(schemas: readonly z.ZodType[]) {
    this.#schemas = schemas
    for (const schema of schemas) this.#flatten(schema)
    const leaves = this.#leaves
    const types = new Set<string>(leaves.map(({ type }) => type))
    this.#objects = leaves.filter((leaf) => leaf instanceof z.ZodObject)
    this.keys = [...new Set(this.#objects.flatMap(({ shape }) => Object.keys(shape)))]
    const hasField = (key: string, field: z.ZodType): boolean => this.#objects.some(({ shape }) => shape[key] === field)
    const isJson = ['string', 'number', 'boolean', 'array', 'record'].every((type) => types.has(type))

    this.unknown = leaves.length === 0
    this.asTyped = schemas.includes(asTyped)
    this.freeForm = isJson || ['any', 'unknown', 'custom'].some((type) => types.has(type))
    this.takesText = types.has('string') || leaves.flatMap(literalsOf).some((value) => typeof value === 'string')
    this.writeOnly = hasField('secret', secretRef.shape.secret) && !this.takesText
    this.folder = hasField('dir', folderRef.shape.dir)
    this.isList = types.has('array')
    this.isMap = leaves.some(restOf)
    this.takesFile = types.has('string') && !this.freeForm && !this.keys.includes('file')
    this.takesVar =
      !this.freeForm && !this.writeOnly && !this.keys.includes('var') && leaves.some((leaf) => !restOf(leaf))
  }

  accepts(value: unknown): boolean {
    return this.#schemas.some((schema) => schema.safeParse(value).success)
  }

  /** The part of a discriminated union that `value` picks, or all of it if `value` picks none. */
  variant(value: unknown): SchemaNode {
    const key = this.#discriminator
    if (key === undefined || !isFields(value)) return this
    const tag = own(value, key)
    const known = this.#variants.get(tag)
    if (known) return known
    const picked = this.#objects.filter(({ shape }) => literalsOf(shape[key]).includes(tag))
    if (picked.length === 0) return this
    const variant = new SchemaNode(picked)
    this.#variants.set(tag, variant)
    return variant
  }

  /** Any number stands for the items of a list. */
  child(step: string | number): SchemaNode {
    if (this.freeForm) return this
    // All items share one child, and so do all keys that users choose.
    const key = typeof step === 'number' ? 0 : this.keys.includes(step) ? step : undefined
    const child = this.#children.get(key) ?? new SchemaNode(this.#leaves.flatMap((leaf) => schemaAt(leaf, key) ?? []))
    this.#children.set(key, child)
    return child
  }

  #flatten(schema: unknown): void {
    if (schema instanceof z.ZodDiscriminatedUnion) this.#discriminator ??= schema.def.discriminator
    if (schema instanceof z.ZodUnion) for (const option of schema.options) this.#flatten(option)
    else if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodLazy)
      this.#flatten(schema.unwrap())
    else if (schema instanceof z.ZodType && schema.type !== 'never') this.#leaves.push(schema)
  }
}

function schemaAt(leaf: z.ZodType, key: string | number | undefined): z.ZodType | undefined {
  if (typeof key === 'number') return leaf instanceof z.ZodArray ? (leaf.element as z.ZodType) : undefined
  return (key !== undefined && leaf instanceof z.ZodObject && own(leaf.shape, key)) || restOf(leaf)
}

/** The schema of the values under keys that users choose. */
function restOf(leaf: z.ZodType): z.ZodType | undefined {
  const rest = leaf instanceof z.ZodRecord ? leaf.valueType : leaf instanceof z.ZodObject && leaf.def.catchall
  return rest instanceof z.ZodType && rest.type !== 'never' ? rest : undefined
}
