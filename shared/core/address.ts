import * as z from 'zod'

/** `target/kind/name`, or `bundle/secret/name`. */
export type Address = string

export const SECRET_KIND = 'secret'

const NAME_HINT = 'use letters, digits, ".", "_" and "-", starting with a letter or digit'

/** Targets, bundles, destinations and secrets end up in bucket keys, queue groups and Secrets Manager names. */
export const plainName = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]*$/, NAME_HINT)
  .max(100)

export const resourceName = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]*$/u, NAME_HINT)
  .max(128)

export function addressOf(scope: string, kind: string, name: string): Address {
  return `${scope}/${kind}/${name}`
}

export function parseAddress(address: Address): { scope: string; kind: string; name: string } {
  const parts = /^([^/]*)\/?([^/]*)\/?(.*)$/s.exec(address)
  return { scope: parts?.[1] ?? '', kind: parts?.[2] ?? '', name: parts?.[3] ?? '' }
}

/** `prod` and `prod/claude.agent` cover every address beneath them. */
export function covers(selector: string, address: Address): boolean {
  return address === selector || address.startsWith(`${selector}/`)
}
