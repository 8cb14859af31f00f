import * as z from 'zod'
import { STAGING } from './secret-location.ts'
import type { VaultServer } from './vault-server.ts'

/** Steps that mean the same in a bucket, in Secrets Manager and in Vault. None is `.` or `..`. */
const STEPS = String.raw`[\w-][\w.-]*(?:/[\w-][\w.-]*)*`
const STATE = new RegExp(`^s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/(${STEPS}))?/?$`)
const SECRETS_MANAGER = new RegExp(`^secretsmanager://(${STEPS})/?$`)
/** As in `store:`, a mount of several steps ends in `//`. */
const VAULT = new RegExp(String.raw`^vault://(?:([\w.-]+)@)?(?:(${STEPS})//|([\w-][\w.-]*)/)(${STEPS})/?$`)

export const stateUrl = z
  .string()
  .max(300)
  .regex(
    STATE,
    'write s3://BUCKET/PREFIX, with a bucket in lower case, and only letters, digits, ".", "_", "-" and "/"',
  )

export const secretStoreUrl = z
  .string()
  .max(300)
  .refine((url) => SECRETS_MANAGER.test(url) || VAULT.test(url), 'write secretsmanager://PREFIX or vault://MOUNT/PATH')
  .refine((url) => VAULT.exec(url)?.[4]?.split('/')[0] !== STAGING, `${STAGING}/ is reserved: use another path`)

/** Tells the place that a project has moved to from the name of a stack. */
export function isStateUrl(place: string): boolean {
  return place.startsWith('s3://')
}

export interface VaultFolder {
  server: VaultServer
  mount: string
  path: string
}

/** Where a project with `state:` keeps what a local one keeps in `.driftwarden/`. */
export interface SharedState {
  /** In one spelling. */
  url: string
  bucket: string
  /** Empty, or ending in a slash. */
  prefix: string
  secrets: { store: 'secretsmanager'; prefix: string } | ({ store: 'vault' } & VaultFolder)
}

/** The keys of `driftwarden.yaml` that say so, each of which has passed its own schema. */
export interface StateKeys {
  state?: string
  secret_store?: string
  vault_servers?: Record<string, Omit<VaultServer, 'name'>>
}

/** The name of the server that `secret_store` is on. Undefined if it is not in Vault, or does not say which of several. */
export function storeServer({ secret_store = '', vault_servers = {} }: StateKeys): string | undefined {
  const [isVault, named] = VAULT.exec(secret_store) ?? []
  const [only, ...others] = Object.keys(vault_servers)
  return isVault && (named ?? (others.length === 0 ? only : undefined))
}

/** For keys in which `stateFaults` finds nothing. */
export function sharedStateOf(keys: StateKeys): SharedState | undefined {
  const [, bucket, folder] = STATE.exec(keys.state ?? '') ?? []
  if (!bucket) return undefined
  const place = folder ? `${bucket}/${folder}` : bucket
  return { url: `s3://${place}`, bucket, prefix: folder ? `${folder}/` : '', secrets: secretsOf(keys, place) }
}

function secretsOf(keys: StateKeys, place: string): SharedState['secrets'] {
  const { secret_store = `secretsmanager://driftwarden/${place}`, vault_servers = {} } = keys
  const [, prefix] = SECRETS_MANAGER.exec(secret_store) ?? []
  if (prefix) return { store: 'secretsmanager', prefix }
  const [, , longMount, mount = longMount, path] = VAULT.exec(secret_store) ?? []
  const name = storeServer(keys)
  const server = name === undefined ? undefined : vault_servers[name]
  if (!name || !server || !mount || !path) throw new Error(`${secret_store} has not been checked`)
  return { store: 'vault', server: { name, ...server }, mount, path }
}
