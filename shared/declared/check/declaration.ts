import type { Address } from '../../core/address.ts'
import type { Catalog } from '../../core/catalog.ts'
import type { DeclaredSecret, Resource } from '../../core/desired-state.ts'
import type { Policy } from '../../core/policy.ts'
import type { Entry, Fault, Path } from '../entry.ts'
import type { Grant, ProjectConfig } from './config.ts'
import type { DeclarationDocument } from './schemas.ts'

/** Something that only one declaration may have. Its key is an address, or else reads as a phrase in a message. */
export interface KeyClaim {
  key: string
  path: Path
  /** Any number may share it, unless one claims it alone. */
  shared?: true
  /** The address that it was moved from. */
  former?: true
}

/** Something that a declaration names, by the key that another claims. */
export interface Reference {
  by: 'ref' | 'id' | 'mention' | 'secret'
  key: string
  path: Path
  /** The bundle that a ref says it is in. */
  bundle?: string
}

/** A declaration that is valid by itself, with what must still be checked against the others. */
export interface Declaration {
  address: Address
  bundle: string
  entry: Entry
  resource?: Resource
  secret?: DeclaredSecret
  claims: KeyClaim[]
  references: Reference[]
}

/** The bundle that a declaration is checked in. */
export interface Scope {
  catalog: Catalog
  projectConfig: ProjectConfig
  grant: Grant
  /** What a declaration on a target, or on none, inherits. It is held to the bundle's limits. */
  policyOn(target?: string): Policy
}

/** A document that its schema takes, with its policy merged from every level. */
export interface Input {
  entry: Entry
  document: DeclarationDocument
  policy: Policy
  scope: Scope
}

/** Ends the check of a declaration that cannot be put in force. */
export class Refusal extends Error {
  readonly fault: Fault

  constructor(path: Path, message: string) {
    super(message)
    this.fault = { path, message }
  }
}

export function addressClaims({ address, movedFrom }: Resource | DeclaredSecret): KeyClaim[] {
  const claims: KeyClaim[] = [{ key: address, path: ['name'] }]
  if (movedFrom) claims.push({ key: movedFrom, path: ['moved_from'], former: true })
  return claims
}
