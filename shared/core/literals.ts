import * as z from 'zod'

/** The values of a literal or an enum, such as the tag of a union's branch. Any other schema has none. */
export function literalsOf(schema: unknown): unknown[] {
  return schema instanceof z.ZodLiteral ? [...schema.values] : schema instanceof z.ZodEnum ? schema.options : []
}
