import * as z from 'zod'
import { mapValues } from '../../core/data.ts'
import { baseUrl } from '../calls.ts'

/** Pistra publishes how its API behaves, but not its routes. These are assumed, so a target may override each. */
const ASSUMED = {
  list_sources: '/admin/v1/config/sources',
  get_source: '/admin/v1/config/sources/{name}',
  put_source: '/admin/v1/config/sources/{name}',
  delete_source: '/admin/v1/config/sources/{name}',
  put_secret: '/admin/v1/secrets/{name}',
}
export type Route = keyof typeof ASSUMED

const PREFIX = '/admin/v1'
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

interface Gateway {
  endpoint: string
  routes?: z.infer<typeof routesSchema>
}

/** An endpoint may end in the prefix of the assumed routes. It keeps that for a route of its own that has none. */
export function urlOf(route: Route, { endpoint, routes }: Gateway, name = ''): string {
  const path = (routes?.[route] ?? ASSUMED[route]).replaceAll(NAME, encodeURIComponent(name))
  return baseUrl(endpoint, path.startsWith(`${PREFIX}/`) ? PREFIX : '') + path
}
