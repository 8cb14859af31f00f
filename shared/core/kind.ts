import type { ZodType } from 'zod'
import type { Fields } from './data.ts'
import type { Severity } from './finding.ts'
import type { Issuer } from './issuer.ts'
import type { FolderFile, Resolved } from './placeholder.ts'
import type { Sessions } from './session.ts'
import type { Difference, PathSegment, Traits } from './trait.ts'

/** Something wrong that no comparison of fields can show. A `blocked` note also stops every write to the resource. */
export interface Note {
  readonly type: 'unhealthy' | 'expiring' | 'blocked' | 'missing'
  readonly message: string
  readonly severity?: Severity
  /** The top-level field that it is about, as it was read. It no longer holds once a write has changed that field. */
  readonly about?: { field: string; value: unknown }
}

/** A field of a platform's reply that its kind does not know. */
export interface UnknownField {
  readonly segments: readonly PathSegment[]
  readonly value: unknown
}

/** A resource that another cannot run without. */
export interface Need {
  kind: string
  id: string
  /** What it is to the other, such as `subagent`. */
  role: string
  /** The top-level field that brings it in. */
  field: string
}

/** The spec of one version of a resource, where the target reads that kind. */
export type ReadVersion = (kind: string, id: string, version: number) => Promise<Fields | undefined>

/** A resource as its platform has it now. */
export interface Live {
  /** Enough for `get` to find it again: `vault/credential` for a credential. */
  readonly id: string
  /** What people call it. */
  readonly name: string
  /** Normalised like a declaration, and valid as one once its secrets are named. Holds neither marker nor unknown fields. */
  readonly spec: Fields
  readonly unknown?: readonly UnknownField[]
  /** The marker that came with our last write. */
  readonly marker?: string
  /** It has no room for a marker, so the lack of one says nothing about who wrote it. */
  readonly unmarkable?: true
  /** Archived, revoked or expired. */
  readonly ended?: 'archived' | 'revoked' | 'expired'
  /** Rises with each write, which is how a stale read is told from drift. */
  readonly revision?: number
  /** The platform may have moved `revision` by itself, so a new one is no sign that anyone wrote. */
  readonly selfRevised?: true
  /** What a `ref` to it pins. */
  readonly version?: string | number
  /** Changes whenever content that cannot be read back, a secret or a folder, may have been replaced. */
  readonly seal?: string
  readonly createdAt?: string
  readonly updatedAt?: string
  readonly expiresAt?: string
  /** When its schedule last started it. */
  readonly lastRunAt?: string
  readonly notes?: readonly Note[]
}

/** What a platform says of a resource when it is asked to try it. */
export interface Diagnosis {
  works: boolean
  /** The cause, and what to do. One that works has this too, unless what had failed was tried and has succeeded. */
  trouble?: string
}

/** What one request for a list gave. */
export interface ListPart {
  lives: readonly Live[]
  /** Where the list goes on. */
  next: string | null
  /** A hash of the reply. */
  contents?: string
}

/** One read of a target. */
export interface Reader<Client> {
  client: Client
  /** Whether this read covers the whole target, so that lists are being read anyway. */
  full: boolean
  /** What the ledger has bound of a kind. `revision` is given while a write of ours is so new that reads may lag it. */
  bound(kind: string): { id: string; createdAt?: string; revision?: number }[]
  /** False for a kind that the target's `kinds:` leaves out, whose routes may not exist. */
  reads(kind: string): boolean
  /** The ids of the resources of a kind whose children are to be listed, such as the vaults to find credentials in. */
  parents(kind: string): Promise<string[]>
  /** Runs `load` once for each read and argument, so that kinds can share a read. */
  once<T>(load: (reader: Reader<Client>, argument: string) => Promise<T>, argument?: string): Promise<T>
  /**
   * One request of a kind's list, which `query` names. A scan may have its answer already, or stop here and go on in
   * another run. `earlier` is what the last scan got, to give back if the reply is the very same.
   */
  part(kind: string, query: string, read: (earlier?: ListPart) => Promise<ListPart>): Promise<ListPart>
}

export interface Creation<Spec> {
  spec: Resolved<Spec>
  /** Text of at most 512 characters, to keep where the next read finds it. Absent from kinds that cannot keep one. */
  marker: string
  /** The contents of the spec's `{ dir }`. */
  files(): Promise<FolderFile[]>
}

/** `spec` is the whole resource as it should end up. Only the top-level `fields` need sending. */
export interface Update<Spec> extends Creation<Spec> {
  live: Live
  fields: ReadonlySet<string>
  differences: readonly Difference[]
}

/** `archive`, `revoke` and `delete` are for good. What is `remove`d comes back the same if it is declared again. */
export type RemovalVerb = 'archive' | 'revoke' | 'remove' | 'delete'

export interface Removal {
  live: Live
  verb: RemovalVerb
}

export type Write<Spec = Fields> = { kind: string } & (
  | ({ op: 'create' } & Creation<Spec>)
  | ({ op: 'update' } & Update<Spec>)
  | ({ op: 'remove' } & Removal)
)

/** Something in a spec that its schema takes, and that will not work as it seems meant to. */
export interface Warning {
  /** Into the spec as it was written. */
  path: readonly (string | number)[]
  /** The cause, and what to do about it. It never quotes a value that could be a credential. */
  message: string
  /** The platform would refuse it. That fails `validate`, and still leaves the bundle in force. */
  refused?: true
}

/** The normalised spec of the declaration that an id or a `{ ref }` names, if there is one. */
export type FindSpec = (kind: string, idOrRef: unknown) => Fields | undefined

/** A name that is unique on its target. Any number may hold it `shared`, unless one holds it alone. */
export interface Claim {
  name: string
  shared?: true
}

/**
 * One type of resource. `Declared` is what users write, and `Spec` its normal form.
 * The functions that take neither a client nor a reader are pure, so they can run offline and in planning.
 * Failed calls throw `RemoteError`. A kind never repeats a write after an unclear reply, since it may have landed.
 */
export interface Kind<Client = unknown, Declared = Fields, Spec = Declared> {
  name: string
  summary: string
  /** Strict, and with neither defaults nor transforms, since it is also the published JSON Schema. */
  schema: ZodType<Declared>
  traits: Traits
  /** Expands shorthand and fills defaults, the live name among them. Placeholders stay. Its result is a valid declaration. */
  normalise(declared: Declared, name: string): Spec
  /** Checks that are not part of the schema, since they must never take a bundle out of force. It reads no platform. */
  warnings?(declared: Declared, find: FindSpec): Warning[]
  /**
   * Holds a spec to this kind's own keys in its bundle's `limits`. It gives the field that exceeds one, and that limit
   * as it is written. The declaration is then refused, so nothing is made or minted from it.
   */
  exceededLimit?(spec: Spec, limits: Fields): { field: string; limit: string } | undefined
  /** For a kind that is listed one parent at a time: that parent's kind, and the field that holds its id. */
  parent?: { kind: string; field: string }
  /** What matches an unbound declaration to a live resource. It is given either side's spec, with refs as ids. */
  identity(spec: Fields): string
  /**
   * How a create whose reply was lost is recognised: by its `marker`, by its identity and `creation time`,
   * or by its `identity` alone, where that is also its id and so making it again changes nothing for anyone.
   */
  recognisedBy: 'marker' | 'creation time' | 'identity'
  /** The ways to remove one, the least destructive first. Empty where the platform has none. */
  removals: readonly RemovalVerb[]

  /** All live resources or an error, since one left out would look gone. Ended ones may be left out where there is a `get`. */
  list(reader: Reader<Client>): Promise<Live[]>
  /** Finds ended ones too. Undefined only when the platform itself says that there is no such resource. */
  get?(reader: Reader<Client>, id: string): Promise<Live | undefined>
  /** For a kind that keeps every version, numbered from 1 as its `revision`: those from `from` on, oldest first. */
  versions?(reader: Reader<Client>, id: string, from: number): Promise<Live[]>
  /** For a kind that keeps versions and runs in sessions, which can then be investigated and stopped. */
  sessions?: Sessions<Client>
  /** For a kind that cannot be read back: what a create makes. A create with no clear reply is taken to have landed. */
  presume?(spec: Spec): Live
  /** `live` is the resource matched to the declaration, and `bound` says that it is ours. */
  check?(reader: Reader<Client>, spec: Fields, match?: { live: Live; bound: boolean }): Promise<Note[]>
  /** What it cannot run without, declared or not. The answer must stay the same for as long as its `revision` does. */
  needs?(live: Live, readVersion: ReadVersion): Promise<Need[]>
  /** Has the platform try it. That may change it, so it is done only on a webhook's word of trouble, or a person's. */
  diagnose?(client: Client, id: string): Promise<Diagnosis>
  /** True for a declaration that owns nothing, and is only checked. */
  onlyAsserts?(spec: Spec): boolean

  create?(client: Client, creation: Creation<Spec>): Promise<Live>
  update?(client: Client, update: Update<Spec>): Promise<Live>
  /** Resolves to the verb that it used, which may be a gentler one. */
  remove?(client: Client, removal: Removal): Promise<RemovalVerb>
  /** In place of those three: writes with one key, across kinds, go out in one call, all or nothing. */
  batch?: {
    key(spec: Fields): string
    /** One result for each write, undefined for a removal. */
    write(client: Client, writes: readonly Write[]): Promise<(Live | undefined)[]>
  }

  /** The names that it takes. Refs in `spec` may still be `{ ref }`, with a whole address. */
  claims?(spec: Fields): Claim[]
  /** What it holds that could also be declared by itself, as another kind. The rules of that kind hold for it. */
  parts?(spec: Fields): { kind: Kind; name: string; spec: Fields }[]
  /** The claimed names that it uses, and so depends on. */
  mentions?(spec: Fields): string[]
  /** Makes the declaration own a secret of its name. Rotation then makes and mends the resource; its handle is the id. */
  issuer?(client: Client, spec: Spec): Issuer
}

/** Checks a kind against its own types, and hands it to the engine, which knows none of them. */
export function defineKind<Client, Declared, Spec = Declared>(kind: Kind<Client, Declared, Spec>): Kind<Client> {
  return kind as unknown as Kind<Client>
}
