import { UserError } from '../core/errors.ts'
import type { CredentialRef, SecretRef } from '../core/placeholder.ts'
import { Secret } from '../core/secret.ts'
import { describeFlaw, flawsFor, flawsIn } from '../core/secret-flaws.ts'
import { pickKey } from '../core/secret-json.ts'
import { secretLocation } from '../core/secret-location.ts'
import type { Engine } from './engine.ts'

export class SecretNotSet extends UserError {}

/** The value of a credential that `driftwarden.yaml` names. */
export async function credential(
  engine: Engine,
  area: 'targets' | 'alerts' | 'http',
  reference: CredentialRef,
): Promise<Secret> {
  if ('secret' in reference) return storedSecret(engine, secretLocation({ config: area }, reference.secret), reference)
  return requiredVariable(engine, reference.env)
}

export function requiredVariable(engine: Pick<Engine, 'env' | 'redactor'>, variable: string): Secret {
  const value = fromEnvironment(engine, variable)
  if (!value) throw new UserError(`the environment variable ${variable} is not set: export it, and try again`)
  return value
}

export async function storedSecret({ secrets, log }: Engine, location: string, reference: SecretRef): Promise<Secret> {
  const value = await secrets.read(location)
  if (!value) {
    throw new SecretNotSet(
      `the secret ${reference.secret} has no value: run \`driftwarden secret set ${reference.secret}\``,
    )
  }
  const flaw = flawsFor(flawsIn(value), [reference]).find(({ type }) => type === 'white_space')
  if (flaw) log.warn({ secret: location }, describeFlaw(flaw))
  return pickKey(value, reference)
}

export function fromEnvironment(
  { env, redactor }: Pick<Engine, 'env' | 'redactor'>,
  variable: string,
): Secret | undefined {
  const text = Object.hasOwn(env, variable) ? env[variable]?.trim() : undefined
  return text ? redactor.remember(new Secret(text)) : undefined
}
