/** Whose secret it is: a bundle's, or that of a part of `driftwarden.yaml`. */
export type SecretOwner = { bundle: string } | { config: 'targets' | 'alerts' | 'http' }

/** Where the store keeps a secret that has no `store:`. The functions' IAM policies grant by these prefixes. */
export function secretLocation(owner: SecretOwner, name: string): string {
  return 'bundle' in owner ? `bundles/${owner.bundle}/${name}` : `config/${owner.config}/${name}`
}

/** Whether the store keeps it under its own prefix. Anything else is the name or ARN of an outside secret. */
export function isOwnLocation(location: string): boolean {
  return /^(bundles|config\/(targets|alerts|http)|internal)\//.test(location)
}

/** The top folder under which Vault and SSM hold a value of ours until it has been verified. */
export const STAGING = 'driftwarden-staging'

/** A place in a store other than Driftwarden's own. */
export type RemotePlace =
  | { store: 'vault'; server?: string; mount: string; path: string }
  | { store: 'ssm'; path: string }
  | { store: 'secretsmanager'; region: string }

/** Reads `vault://[SERVER@]MOUNT/PATH`, `ssm://NAME` or an ARN. A mount of several steps ends in `//`. */
export function remotePlace(location: string): RemotePlace | undefined {
  const [, server, rest = ''] = /^vault:\/\/(?:([^/@]+)@)?(.+)$/.exec(location) ?? []
  const [, mount, path] = /^(.+?)\/\/(.+)$/.exec(rest) ?? /^([^/]+)\/(.+)$/.exec(rest) ?? []
  if (mount && path) return { store: 'vault', server, mount, path }
  const [, name] = /^ssm:\/\/\/?(.+)$/.exec(location) ?? []
  if (name) return { store: 'ssm', path: name }
  const [, region] = /^arn:[a-z-]+:secretsmanager:([a-z0-9-]+):\d{12}:secret:./.exec(location) ?? []
  return region ? { store: 'secretsmanager', region } : undefined
}
