import * as z from 'zod'
import type { Catalog } from '../../core/catalog.ts'
import { mapValues } from '../../core/data.ts'
import { ADDED_TO_FOLDER } from '../../core/placeholder.ts'
import { policySchema } from '../../core/policy.ts'
import { nodeOf, type SchemaNode } from '../../core/schema-node.ts'
import { schemasOf } from '../check/schemas.ts'

export type JsonSchema = z.core.JSONSchema.JSONSchema

/** The draft that editors know best. */
const DRAFT = { target: 'draft-7', io: 'input', unrepresentable: 'any' } as const

const PLACEHOLDERS = {
  var: placeholder('var', "One of the bundle's vars."),
  file: placeholder('file', 'The text of a file, by its path from this one.'),
}
type Placeholder = keyof typeof PLACEHOLDERS

export function configJsonSchema(catalog: Catalog): JsonSchema {
  const schema = schemasOf(catalog).config
  const plain = z.toJSONSchema(schema, DRAFT)
  return {
    title: 'driftwarden.yaml',
    ...widenWithin(plain, nodeOf(schema), ['file']),
    definitions: { ...definitionsOf(plain), file: PLACEHOLDERS.file },
  }
}

export function declarationJsonSchema(catalog: Catalog): JsonSchema {
  const schemas = [...schemasOf(catalog).declarations]
  // One conversion for all, so that the definitions of recursive schemas cannot clash.
  const plain = z.toJSONSchema(z.union(schemas.map(([, schema]) => schema)), DRAFT)
  const kinds = schemas.map(([kind, schema], index): [string, JsonSchema] => [
    kind,
    kindSchema(schemaIn(plain.anyOf?.[index]), nodeOf(schema)),
  ])
  // Chosen by `kind` and not by trial, so that an editor points at the real fault.
  const declaration: JsonSchema = {
    type: 'object',
    required: ['kind', 'name'],
    properties: { kind: { enum: kinds.map(([kind]) => kind) } },
    allOf: kinds.map(([kind]) => whenever({ required: ['kind'], properties: { kind: { const: kind } } }, named(kind))),
  }
  const policy = widenWithin({ ...plainJsonSchema(policySchema), $schema: undefined }, nodeOf(policySchema), ['var'])
  return {
    $schema: plain.$schema,
    title: 'A Driftwarden declaration',
    ...whenever({ type: 'array' }, { type: 'array', items: named('declaration') }),
    else: named('declaration'),
    definitions: { ...definitionsOf(plain), ...PLACEHOLDERS, policy, declaration, ...Object.fromEntries(kinds) },
  }
}

/** A schema as users write it, with no placeholders added. */
export function plainJsonSchema(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, DRAFT)
}

export function schemaIn(value: unknown): JsonSchema {
  return typeof value === 'object' && value !== null ? (value as JsonSchema) : {}
}

function kindSchema(plain: JsonSchema, node: SchemaNode): JsonSchema {
  const specIsOptional = node.child('spec').accepts({})
  const required = plain.required?.filter((key) => key !== 'spec' || !specIsOptional)
  const { properties, ...others } = widenWithin(plain, node, ['var', 'file'])
  return { ...others, required, properties: { ...properties, policy: named('policy') } }
}

function widen(plain: JsonSchema, node: SchemaNode, allowed: readonly Placeholder[]): JsonSchema {
  // A tag such as `type` is left alone: editors pick a union's branch by it.
  if (node.freeForm || node.writeOnly || plain.const !== undefined) return plain
  const { description, ...inner } = widenWithin(plain, node, allowed)
  const extra = allowed.filter((name) => (name === 'var' ? node.takesVar : node.takesFile)).map(named)
  return { description, ...(extra.length > 0 ? { anyOf: [...(inner.anyOf ?? [inner]), ...extra] } : inner) }
}

function widenWithin(plain: JsonSchema, node: SchemaNode, allowed: readonly Placeholder[]): JsonSchema {
  const { oneOf, anyOf = oneOf, properties, items, additionalProperties: rest, ...others } = plain
  const variant = node.variant(mapValues(properties ?? {}, (property) => schemaIn(property).const))
  const inner = (schema: unknown, step: string | number): JsonSchema =>
    widen(schemaIn(schema), variant.child(step), allowed)
  const isWritten = ([key]: [string, unknown]): boolean => !node.folder || !ADDED_TO_FOLDER.includes(key)
  const written = properties && Object.fromEntries(Object.entries(properties).filter(isWritten))
  return {
    ...others,
    anyOf: anyOf?.map((branch) => widenWithin(schemaIn(branch), node, allowed)),
    properties: written && mapValues(written, inner),
    items: typeof items === 'object' && !Array.isArray(items) ? inner(items, 0) : items,
    additionalProperties: typeof rest === 'object' ? inner(rest, '') : rest,
  }
}

function whenever(condition: JsonSchema, consequence: JsonSchema): JsonSchema {
  // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword
  return { if: condition, then: consequence }
}

function named(definition: string): JsonSchema {
  return { $ref: `#/definitions/${definition}` }
}

function definitionsOf(schema: JsonSchema): JsonSchema {
  return schemaIn(schema.definitions)
}

function placeholder(key: string, description: string): JsonSchema {
  return { description, type: 'object', required: [key], properties: { [key]: {} }, additionalProperties: false }
}
