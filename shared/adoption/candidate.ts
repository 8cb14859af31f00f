import type { Address } from '../core/address.ts'
import type { Fields } from '../core/data.ts'
import type { Kind } from '../core/kind.ts'

/** Something that exists, and is to be declared. */
export interface Candidate {
  kind: Kind
  target: string
  id: string
  /** What its declaration should be called, if that is valid and free. */
  name: string
  /** How a message names it. */
  label: string
  /** Normalised, with ids for refs and no secrets. */
  spec: Fields
  /** What a `ref` to it pins. */
  version?: string | number
  /** Its declaration says `id:`. */
  byId?: boolean
  observe?: boolean
  ignore?: readonly string[]
  /** Paths that held a credential, and are out of `spec` already. */
  withheld?: readonly string[]
  /** What the person who imports it should know. */
  notes?: readonly string[]
}

export interface Skipped {
  /** A live id, or an address in Terraform. */
  what: string
  reason: string
}

/** What an import did. It is plain data, and holds no secret. Names in it come from outside: print them with care. */
export interface Imported {
  bundle: string
  /** Relative to the project. */
  files: string[]
  resources: { address: Address; id: string; file: string; observed: boolean }[]
  /** Write-only fields. Nothing is sent to one until its secret is given a value. */
  secrets: { name: string; address: Address; path: string }[]
  notes: { address: Address; message: string }[]
  skipped: Skipped[]
}
