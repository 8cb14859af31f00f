import * as z from 'zod'
import { isFields } from '../../core/data.ts'
import { literalsOf } from '../../core/literals.ts'

type Project = (value: unknown) => unknown

const keep: Project = (value) => value

/**
 * Cuts what the API returns down to what `schema` can declare. It validates nothing, so that a value which is new to
 * us shows as drift and not as an error. Nulls and unknown fields go. A member of a union with an unknown `type` stays
 * whole, since someone added it. The schema is walked once, since walking it for each reply is slow.
 */
export function projection<T>(schema: z.ZodType<T>): (reply: object) => T {
  return compile(schema) as (reply: object) => T
}

function compile(schema: unknown): Project {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable) return compile(schema.unwrap())
  if (schema instanceof z.ZodArray) return compileArray(schema)
  if (schema instanceof z.ZodObject) return compileObject(schema)
  if (schema instanceof z.ZodDiscriminatedUnion) return compileMembers(schema)
  // Our other unions give their shorthands first, and last the form in which the API answers.
  if (schema instanceof z.ZodUnion) return compile(schema.options.at(-1))
  return keep
}

function compileArray(schema: z.ZodArray): Project {
  const item = compile(schema.element)
  return (value) => (Array.isArray(value) ? value.map(item) : value)
}

function compileObject(schema: z.ZodObject): Project {
  const fields = Object.entries(schema.shape).map(([key, field]) => ({ key, project: compile(field) }))
  return (value) => {
    if (!isFields(value)) return value
    const known: Record<string, unknown> = {}
    for (const { key, project } of fields) {
      const field = value[key]
      if (field !== undefined && field !== null) known[key] = project(field)
    }
    return known
  }
}

function compileMembers({ options, def: { discriminator } }: z.ZodDiscriminatedUnion): Project {
  const members = new Map<unknown, Project>()
  for (const option of options) {
    for (const tag of literalsOf((option as z.ZodObject).shape[discriminator])) members.set(tag, compile(option))
  }
  return (value) => (isFields(value) ? (members.get(value[discriminator]) ?? keep)(value) : value)
}
