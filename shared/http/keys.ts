import { createHash, timingSafeEqual } from 'node:crypto'
import type { Config } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import type { CredentialRef } from '../core/placeholder.ts'
import { Secret } from '../core/secret.ts'
import { credential } from '../engine/credentials.ts'
import type { Engine } from '../engine/engine.ts'

export type Role = 'read' | 'write'

export interface Grant {
  role: Role
  token: Secret
}

/** Undefined if none is named, or it has no value. The caller is not known yet, so only the log says which. */
export async function configuredKey(
  engine: Engine,
  choose: (config: Config) => CredentialRef | undefined,
): Promise<Secret | undefined> {
  try {
    const reference = choose(await engine.declared.config())
    return reference && (await credential(engine, 'http', reference))
  } catch (error) {
    if (!(error instanceof UserError)) throw error
    engine.log.warn({ error: engine.redactor.explain(error) }, 'a key could not be read, so it lets nobody in')
    return undefined
  }
}

/** Every token that opens something, the strongest first. They are read each time, so a new value counts at once. */
export async function readGrants(engine: Engine, signInToken: string | undefined): Promise<Grant[]> {
  const [write, read] = await Promise.all([
    configuredKey(engine, ({ http }) => http.writeToken),
    configuredKey(engine, ({ http }) => http.readToken),
  ])
  const grant = (role: Role, text = ''): Grant[] => (text.trim() ? [{ role, token: new Secret(text.trim()) }] : [])
  return [...grant('write', signInToken), ...grant('write', write?.reveal()), ...grant('read', read?.reveal())]
}

export function grantFor(grants: readonly Grant[], presented: string): Grant | undefined {
  return grants.find(({ token }) => isSameText(token.reveal(), presented.trim()))
}

/** Takes the same time wherever the two differ. Hashing first hides their lengths too. */
export function isSameText(a: string, b: string): boolean {
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest()
  return timingSafeEqual(hash(a), hash(b))
}
