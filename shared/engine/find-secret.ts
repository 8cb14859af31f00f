import type { Address } from '../core/address.ts'
import { parseAddress } from '../core/address.ts'
import type { DeclaredSecret, DesiredState } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import { DEFAULT_POLICY } from '../core/policy.ts'
import { suggest } from '../declared/nearest.ts'
import type { SecretRecord } from '../ledger/secret-record.ts'
import type { Engine } from './engine.ts'
import { assertBundleExists, bundlesOnRecord, readSecretRecords } from './engine.ts'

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
  if (secret) throw inSeveralBundles(name, [secret, ...others])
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
  throw new UserError(onlyObserved(secret.address))
}

export function onlyObserved(address: Address): string {
  return `${address} is in observe mode, so it is never written: change its policy first`
}

/** For `revoke`, which must also reach a value that is only in the ledger. */
export async function findSecretToRevoke(
  engine: Engine,
  desired: DesiredState,
  choice: SecretChoice,
): Promise<DeclaredSecret> {
  const { name, bundle } = choice
  const isNamed = (secret: DeclaredSecret): boolean =>
    secret.bundle === (bundle ?? secret.bundle) && [secret.name, secret.address].includes(name)
  if ([...desired.secrets.values()].some(isNamed)) return findWritableSecret(desired, choice)
  const records = await readSecretRecords(engine, desired, await bundlesOnRecord(engine, desired.config, bundle))
  const former = [...records].map(([address, record]) => formerSecret(address, record)).filter(isNamed)
  const [only, ...others] = former
  if (only && others.length > 0) throw inSeveralBundles(name, former)
  return only ?? findWritableSecret(desired, choice)
}

/** Stands for a secret that is no longer declared. It has no issuer, so nothing replaces its value. */
export function formerSecret(address: Address, { location }: SecretRecord): DeclaredSecret {
  const { scope: bundle, name } = parseAddress(address)
  return { address, name, bundle, location, policy: DEFAULT_POLICY, file: '', implicit: true }
}

function inSeveralBundles(name: string, secrets: readonly DeclaredSecret[]): UserError {
  const bundles = secrets.map(({ bundle }) => bundle).join(', ')
  return new UserError(`${name} is a secret of several bundles (${bundles}): say which with --bundle`)
}
