import { vaultRefusal } from '../../core/grants.ts'
import { globSource } from '../../core/ignore-path.ts'
import { type RemotePlace, remotePlace, STAGING } from '../../core/secret-location.ts'
import type { Grant } from './config.ts'
import { Refusal } from './declaration.ts'

const FORMS = 'vault://MOUNT/PATH, ssm://NAME, or the name or ARN of a secret in Secrets Manager'

const refusal = (message: string): Refusal => new Refusal(['spec', 'store'], message)

/**
 * The location that a `store:` means, in one spelling. It reaches only what the administrator has granted, so that no
 * bundle can read another's secrets.
 */
export function grantedLocation(store: string, grant: Grant): string {
  const { name, secrets = [] } = grant
  if (store.length > 2048) throw refusal(`write ${FORMS}, in at most 2,048 characters`)
  const location = locationOf(store, remotePlace(store), grant)
  const patterns = secrets.map((glob) => new RegExp(`^${globSource(glob, '.*')}$`))
  if (!patterns.some((pattern) => pattern.test(store) || pattern.test(location))) {
    throw refusal(`bundle ${name} is not granted this secret: have it added to bundles.${name}.secrets`)
  }
  return location
}

function locationOf(store: string, place: RemotePlace | undefined, grant: Grant): string {
  if (place?.store === 'vault') {
    const { mount, path } = place
    assertSteps(`${mount}/${path}`)
    assertNotReserved(path, STAGING)
    return `vault://${serverFor(place.server, grant)}@${mount}${mount.includes('/') ? '//' : '/'}${path}`
  }
  if (place?.store === 'ssm') {
    assertSteps(place.path)
    if (!/^[\w./-]+$/.test(place.path))
      throw refusal('a parameter\'s name has only letters, digits, ".", "_", "-" and "/"')
    // Under `aws/`, SSM reads the secrets of Secrets Manager.
    assertNotReserved(place.path, STAGING, 'aws')
    return `ssm://${place.path}`
  }
  if (!place && /^(arn|vault|ssm):/i.test(store)) throw refusal(`write ${FORMS}`)
  const path = store.replace(/^\//, '')
  assertSteps(path)
  if (/^internal(\/|$)/i.test(path)) throw refusal("internal/ is for Driftwarden's own keys: use another name")
  return store
}

/** A step such as `..` would lead out of a grant, where the store is a folder or a URL. */
function assertSteps(path: string): void {
  if (path.split('/').some((step) => !/^[\w+=.@:!-]+$/.test(step) || /^\.+$/.test(step))) {
    throw refusal(`write ${FORMS}, with no empty, "." or ".." part`)
  }
}

function assertNotReserved(path: string, ...folders: string[]): void {
  const [first = ''] = path.toLowerCase().split('/')
  if (folders.includes(first)) throw refusal(`${first}/ is reserved: use another name`)
}

function serverFor(named: string | undefined, grant: Grant): string {
  const { name, vault_servers: granted = [] } = grant
  if (named === undefined && granted.length > 1) {
    throw refusal(`bundle ${name} may use several Vault servers: say which, as in vault://${granted[0]}@MOUNT/PATH`)
  }
  const server = named ?? granted[0]
  if (server === undefined) {
    throw refusal(
      `bundle ${name} is granted no Vault server: have one named in vault_servers, and in bundles.${name}.vault_servers if there are bundles`,
    )
  }
  const why = vaultRefusal(grant, server)
  if (why) throw refusal(why)
  return server
}
