import type { DeclaredSecret, DesiredState } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import { suggest } from '../declared/nearest.ts'
import { assertBundleExists } from './engine.ts'

/** How a person names a secret: by its name, its address, or the address of the resource that owns it. */
export interface SecretChoice {
  name: string
  bundle?: string
}

export function secretsMatching({ secrets, config }: DesiredState, { name, bundle }: SecretChoice): DeclaredSecret[] {
  assertBundleExists(config, bundle)
  return [...secrets.values()].filter(
    (secret) =>
      (bundle === undefined || secret.bundle === bundle) && [secret.name, secret.address, secret.owner].includes(name),
  )
}

export function findSecret(desired: DesiredState, choice: SecretChoice): DeclaredSecret {
  const { name } = choice
  const [secret, ...others] = secretsMatching(desired, choice)
  if (secret && others.length === 0) return secret
  if (secret) {
    const bundles = [secret, ...others].map(({ bundle }) => bundle).join(', ')
    throw new UserError(`${name} is a secret of several bundles (${bundles}): say which with --bundle`)
  }
  if (desired.config.secrets.some((named) => named.name === name)) {
    throw new UserError(
      `${name} belongs to driftwarden.yaml, and no bundle declares it: replace it with \`driftwarden secret set ${name}\``,
    )
  }
  const names = [...desired.secrets.values()].map((known) => known.name)
  throw new UserError(`there is no secret ${name}: ${names.length > 0 ? suggest(name, names) : 'declare it first'}`)
}

/** For a command that is about to change it. */
export function findWritableSecret(desired: DesiredState, choice: SecretChoice): DeclaredSecret {
  const secret = findSecret(desired, choice)
  if (secret.policy.mode !== 'observe') return secret
  throw new UserError(`${secret.address} is in observe mode, so it is never written: change its policy first`)
}
