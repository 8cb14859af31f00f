import * as z from 'zod'
import type { BundleGrant } from './desired-state.ts'

// What the administrator lends to a bundle. Each function says why a bundle may not use a thing, if it may not.

export const iamUser = z.string().regex(/^[\w+=,.@-]{1,64}$/, "write the user's name alone, without its path or ARN")

export const hostPattern = z
  .string()
  .regex(
    /^((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-f:]+\])(:\d{1,5})?$/i,
    'write a host, such as api.example.com or *.example.com, with no scheme or path',
  )

export function vaultRefusal({ name, vault_servers = [] }: BundleGrant, server: string): string | undefined {
  return vault_servers.includes(server) ? undefined : notGranted(name, `the Vault server ${server}`, 'vault_servers')
}

export function iamRefusal({ name, iam_users = [] }: BundleGrant, user: string): string | undefined {
  return iam_users.includes(user) ? undefined : notGranted(name, `the IAM user ${user}`, 'iam_users')
}

/** A pattern with no port allows any. `*.` stands for one label or more, and never for none. */
export function hostRefusal({ name, limits: { hosts } }: BundleGrant, url: string | URL): string | undefined {
  const { host, hostname, port, protocol } = new URL(url)
  const names = [hostname, `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`]
  const matches = (pattern: string): boolean =>
    names.some((name) => (pattern.startsWith('*.') ? name.endsWith(pattern.slice(1)) : name === pattern))
  if (!hosts || hosts.some((pattern) => matches(pattern.toLowerCase()))) return undefined
  return `bundle ${name} may not call ${host}: have it added to bundles.${name}.limits.hosts`
}

function notGranted(bundle: string, what: string, key: string): string {
  return `bundle ${bundle} is not granted ${what}: have it named in ${key}, and in bundles.${bundle}.${key} if there are bundles`
}
