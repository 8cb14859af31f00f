import type { ApiToken, OidcSettings } from './access.ts'
import type { Address } from './address.ts'
import type { Fields } from './data.ts'
import type { Problem } from './errors.ts'
import type { External, ExternalBundle, Tool } from './external.ts'
import type { Field } from './field-path.ts'
import type { FindingType, Severity } from './finding.ts'
import type { IssuerVerify } from './issuer.ts'
import type { Kind } from './kind.ts'
import type { CredentialRef, FolderFile } from './placeholder.ts'
import type { Platform } from './platform.ts'
import type { Mode, Policy, PolicyLayer } from './policy.ts'
import type { RotationSettings } from './rotation-settings.ts'
import type { Rule } from './rule.ts'
import type { VaultServer } from './vault-server.ts'

export interface Target {
  readonly name: string
  readonly platform: Platform
  /** Those of the platform's that are read. Nothing is known of the others. */
  readonly kinds: readonly Kind[]
  /** The platform's own keys. Credentials in them are stored under `config/targets`. */
  readonly settings: Fields
  /** The file's default with the target's own on top. */
  readonly policy: Policy
  /** The same, but only what is written. */
  readonly writtenPolicy: PolicyLayer
  /** Stored under `config/http`. */
  readonly webhookKey?: CredentialRef
  readonly concurrency: number
  readonly requestsPerMinute?: number
  readonly timeoutMs: number
  /** What was compared longer ago than this is no longer called in sync. */
  readonly staleAfterMs: number
  /** PEM certificates to trust. */
  readonly ca?: string
}

export interface Alert {
  name: string
  type: string
  /** The destination type's own keys. Credentials in them are stored under `config/alerts`. */
  settings: Fields
  minSeverity: Severity
  /** Each filter that is given must match. */
  types?: readonly (FindingType | 'reconcile' | 'rotation')[]
  targets?: readonly string[]
  bundles?: readonly string[]
}

export interface BundleGrant {
  name: string
  path: string
  /** Absent for a bundle of our own declarations. */
  format?: Tool
  targets: readonly string[]
  uses: readonly string[]
  vault_servers?: readonly string[]
  iam_users?: readonly string[]
  policy?: PolicyLayer
  limits: { mode?: Mode; prune?: boolean | 'delete'; recreate?: boolean; hosts?: readonly string[] }
}

/** `driftwarden.yaml`, checked and with its defaults filled. */
export interface Config {
  readonly stack?: string
  readonly targets: ReadonlyMap<string, Target>
  readonly alerts: ReadonlyMap<string, Alert>
  readonly vaultServers: ReadonlyMap<string, VaultServer>
  readonly bundles: ReadonlyMap<string, BundleGrant>
  readonly rules: readonly Rule[]
  /** Stored under `config/http`. */
  readonly http: {
    url?: string
    readToken?: CredentialRef
    writeToken?: CredentialRef
    tokens: readonly ApiToken[]
    oidc?: OidcSettings
    webhookKey?: CredentialRef
  }
  /** Every `{ secret }` that the file names. */
  readonly secrets: readonly { name: string; location: string }[]
}

interface Declaration {
  readonly address: Address
  readonly name: string
  readonly bundle: string
  /** Every level merged, and held to the bundle's limits. */
  readonly policy: Policy
  readonly movedFrom?: Address
  /** Relative to the project. */
  readonly file: string
  readonly line?: number
}

/** A field that names another resource: a declared one by `address`, or any by `id`. */
export type RefField = Field & ({ address: Address; id?: undefined } | { id: string; address?: undefined })

export type SecretField = Field & { address: Address; key?: string }

export interface Resource extends Declaration {
  readonly target: string
  readonly kind: Kind
  readonly id?: string
  /** The level of its `policy` that the declaration itself gives. */
  readonly ownPolicy?: PolicyLayer
  /** Normalised, with files and vars filled in and without rotation settings. Each `{ ref }` holds a whole address. */
  readonly spec: Fields
  /** Changes when `spec` does. */
  readonly hash: string
  readonly refs: readonly RefField[]
  readonly secrets: readonly SecretField[]
  /** A ledger that holds one of the `aliases` holds the same files. */
  readonly folder?: Field & { hash: string; aliases: readonly string[] }
  /** What it refs, and the declarations that claim what it mentions. */
  readonly dependsOn: readonly Address[]
  /** Set for a resource of a bundle with a `format`. */
  readonly external?: External
}

/** Where a secret's values come from. It is plain data, since the ledger keeps it with each value, to revoke that by. */
export type Origin = { issuer: string; settings: Fields } | { kind: string; target: string; settings: Fields }

export function mintingTarget(origin: Origin | undefined): string | undefined {
  return origin && 'target' in origin ? origin.target : undefined
}

/** A `secret`, the secret of a kind that owns one, or one that is only named and that someone else supplies. */
export interface DeclaredSecret extends Declaration, Omit<RotationSettings, 'store'> {
  location: string
  /** Its own, or else its issuer's. */
  verify?: IssuerVerify
  origin?: Origin
  /** The resource that owns it. */
  owner?: Address
  /** No declaration has its name. */
  implicit?: true
}

/** All that is declared and in force. */
export interface DesiredState {
  readonly config: Config
  readonly resources: ReadonlyMap<Address, Resource>
  readonly secrets: ReadonlyMap<Address, DeclaredSecret>
  /** Bundles whose newest revision was refused. Their last good one, if there is one, is what the desired state holds. */
  readonly broken: ReadonlyMap<string, readonly Problem[]>
  /** Set when the newest `driftwarden.yaml` was refused, and the last good one is in force. */
  readonly configProblems: readonly Problem[]
  /** Each bundle that has a `format`. */
  readonly external: ReadonlyMap<string, ExternalBundle>
  /** What is in force and probably not as it was meant. */
  readonly warnings: readonly FileWarning[]
}

export interface FileWarning extends Problem {
  bundle: string
  /** The platform would refuse it. */
  refused?: true
}

export interface LoadOptions {
  /** Records each revision that composes as its bundle's last good one. */
  accept?: boolean
  /** Without it, a bundle that has become empty counts as broken. */
  allowEmpty?: boolean
}

/** The working tree, or what was pushed to a stack. Each method throws `InvalidFiles` if it has no config to go by. */
export interface DeclaredReader {
  /** The config in force, without the cost of the bundles. Writes nothing. */
  config(): Promise<Config>
  /** Cheap when nothing has changed, and then gives the same object. */
  load(options?: LoadOptions): Promise<DesiredState>
  folder(bundle: string, hash: string): Promise<FolderFile[]>
}
