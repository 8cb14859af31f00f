import * as z from 'zod'

/** `target/kind/name`, or `bundle/secret/name`. */
export type Address = string

export const SECRET_KIND = 'secret'
export const DEFAULT_BUNDLE_NAME = 'default'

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

export function isOfKind(address: Address, kind: string): boolean {
  return address.startsWith(`${kind}/`, address.indexOf('/') + 1)
}

/** How a command names a secret. Bundles may share names, and do when they share a folder. */
export function secretArgument(address: Address): string {
  const { scope, name } = parseAddress(address)
  return scope === DEFAULT_BUNDLE_NAME ? name : address
}

/** The command, for a message, that gives a secret a new value. */
export function secretCommand(verb: 'secret set' | 'rotate', address: Address): string {
  return `\`driftwarden ${verb} ${secretArgument(address)}\``
}

/** `prod` and `prod/claude.agent` cover every address beneath them. */
export function covers(selector: string, address: Address): boolean {
  return address === selector || address.startsWith(`${selector}/`)
}
