import type { ZodType } from 'zod'
import { plainName, resourceName } from '../../core/address.ts'
import type { Kind } from '../../core/kind.ts'
import { rotationSettings } from '../../core/rotation-settings.ts'

/**
 * Whether each resource of a kind is minted, as a Halos token is. Its declaration then also declares a secret of the
 * same name, which holds the minted value, and rotation is what makes and replaces the resource.
 */
export function ownsSecret(kind: Kind): boolean {
  return kind.issuer !== undefined
}

/** A name that is also a secret's must be fit for the secret store. */
export function nameSchemaOf(kind: Kind): ZodType<string> {
  return ownsSecret(kind) ? plainName : resourceName
}

/** The keys of a spec that belong to the owned secret, and are never sent to the platform. */
export function secretKeysOf(kind: Kind): string[] {
  return ownsSecret(kind) ? Object.keys(rotationSettings.shape) : []
}
