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
