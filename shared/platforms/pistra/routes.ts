import * as z from 'zod'
import { mapValues } from '../../core/data.ts'

/** Pistra publishes how its API behaves, but not its routes. These are assumed, so a target may override each. */
const ASSUMED = {
  list_sources: '/admin/v1/config/sources',
  get_source: '/admin/v1/config/sources/{name}',
  put_source: '/admin/v1/config/sources/{name}',
  delete_source: '/admin/v1/config/sources/{name}',
  put_secret: '/admin/v1/secrets/{name}',
}
export type Route = keyof typeof ASSUMED

const NAME = '{name}'

function pathLike(assumed: string): z.ZodOptional<z.ZodString> {
  const named = assumed.includes(NAME)
  return z
    .string()
    .regex(/^\/[^\s?#]*$/, `write a path with no query, such as ${assumed}`)
    .refine((path) => path.includes(NAME) === named, named ? `put ${NAME} where the name goes` : `take ${NAME} out`)
    .optional()
    .describe(`${assumed} by default.`)
}

export const routesSchema = z.strictObject(mapValues(ASSUMED, pathLike))

export function pathOf(route: Route, overrides: z.infer<typeof routesSchema> | undefined, name = ''): string {
  return (overrides?.[route] ?? ASSUMED[route]).replaceAll(NAME, encodeURIComponent(name))
}
