import type * as z from 'zod'

/** An error reply. Each platform gives it its own body. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly extras: { code?: string; headers?: Record<string, string> } = {},
  ) {
    super(message)
  }
}

export function refuse(status: number, message: string, extras?: Refusal['extras']): never {
  throw new Refusal(status, message, extras)
}

export function parse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input)
  if (result.success) return result.data
  const faults = result.error.issues.map((issue) => `${issue.path.join('.') || 'body'}: ${issue.message}`)
  return refuse(400, faults.join('; '))
}

export function refuseRepeats<Item>(field: string, items: Item[], keyOf: (item: Item) => string = String): void {
  const seen = new Set<string>()
  for (const value of items.map(keyOf)) {
    if (seen.has(value)) refuse(400, `${field}: "${value}" appears more than once`)
    seen.add(value)
  }
}
