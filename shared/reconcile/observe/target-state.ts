import type { Address } from '../../core/address.ts'
import { addressOf } from '../../core/address.ts'
import type { Fields } from '../../core/data.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import type { Kind, Live, Note } from '../../core/kind.ts'
import type { ReadonlyTable, Table } from '../../core/table.ts'
import type { Difference } from '../../core/trait.ts'
import type { Occurrence, ValueFinder } from '../../core/value-digest.ts'
import type { Attempts, Binding, CreateIntent } from '../../ledger/binding.ts'
import type { Holding } from '../../ledger/evidence.ts'
import type { OpenFinding } from '../../ledger/page.ts'
import type { Quarantine } from '../../ledger/quarantine.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'

export interface Found {
  readonly kind: Kind
  readonly live: Live
}

/** A declaration, with what was found for it. */
export interface MatchedResource {
  readonly resource: Resource
  /** Absent if there is none, or it has ended. */
  readonly live?: Live
  /** Set if it did exist. */
  readonly ended?: NonNullable<Live['ended']> | 'deleted'
  /** The read is older than our last write, or its bundle is suspended, so nothing follows from it. */
  readonly lagging?: true
  /** Which live resource is meant cannot be told, or it is not this bundle's to name. */
  readonly unresolved?: true
  /** Of an external resource: a live value that was drift at the last read is still there. */
  readonly accepted?: boolean
  readonly notes: readonly Note[]
}

/** A live resource that is still bound, and that no declaration has any more. */
export interface Orphan extends Found {
  readonly address: Address
  readonly binding: Binding
  /** For a minted one: the resources, on any target, that were sent its value. */
  readonly holders?: readonly Address[]
}

/** What someone else wrote since the last read, and that has left no difference behind. */
export interface Reversion {
  readonly resource: Resource
  /** Each with the spec that it changed. Empty for a kind that keeps none, of which only the write is known. */
  readonly versions: readonly { version: number; before: Fields; differences: readonly Difference[] }[]
}

/** What a target's page records of its resources. Only the holder of the target's lease may save it. */
export interface TargetLedger {
  readonly bindings: ReadonlyTable<Binding>
  readonly intents: ReadonlyTable<CreateIntent>
  readonly attempts: ReadonlyTable<Attempts>
  readonly spent: ReadonlySet<string>
}

/**
 * One read of a target, matched with the declarations, and with the ledger brought up to date by it. Nothing
 * changes it once `observe` has returned it. Applying steps gives a new one.
 */
export interface TargetState extends TargetLedger {
  readonly desired: DesiredState
  readonly target: Target
  /** Whether the whole target was read. Otherwise nothing is known of what is not in `matches` or `cleared`. */
  readonly full: boolean
  readonly startedAt: Date
  /** As its replies named it. */
  readonly workspace?: string
  readonly secrets: SecretRecords
  /** By secret: the fields here that hold a later value than its record knows. Such a secret is sent nowhere. */
  readonly disputes: ReadonlyMap<Address, readonly Holding[]>
  /** By resource: our own secret values that its live text holds. */
  readonly exposures: ReadonlyMap<Address, readonly Occurrence[]>
  /** Live text goes through this before it is stored or shown. */
  readonly values: ValueFinder
  /** In dependency order. */
  readonly matches: ReadonlyMap<Address, MatchedResource>
  /** The bindings no longer show these, so they are announced with the first save. */
  readonly reverted: ReadonlyMap<Address, Reversion>
  readonly orphans: ReadonlyMap<Address, Orphan>
  /** Live, and not this target's. Some may be another's, in `elsewhere`. */
  readonly unmanaged: readonly Found[]
  /** By `keyOf`: what other targets on the same workspace declare. */
  readonly elsewhere: ReadonlyMap<string, SiblingClaim>
  /** Addresses whose create had no clear reply, and turned out to have landed. */
  readonly recovered: ReadonlySet<Address>
  /** Addresses that were read although no declaration or orphan has them now. */
  readonly cleared: ReadonlySet<Address>
  /** External bundles of which nothing is concluded: the state is locked or, with a reason, of another workspace. */
  readonly suspended: ReadonlyMap<string, string | undefined>
  /** Those of every target, since two targets may open one workspace. */
  readonly quarantines?: readonly Quarantine[]
  /** The findings that were open before this read. */
  readonly open: ReadonlyTable<OpenFinding>
}

type Writable<T> =
  T extends ReadonlyTable<infer V>
    ? Table<V>
    : T extends ReadonlyMap<infer K, infer V>
      ? Map<K, V>
      : T extends ReadonlySet<infer V>
        ? Set<V>
        : T

/** A state that is still being made. Whoever makes one keeps it private, and hands on only the `TargetState`. */
export type StateDraft = {
  -readonly [Key in keyof TargetState]: Key extends 'secrets' | 'open' ? TargetState[Key] : Writable<TargetState[Key]>
}
export type LedgerDraft = Pick<StateDraft, keyof TargetLedger>

/** A copy to make the next state from. Its entries are shared, so they are replaced and never edited. */
export function copyOf(state: TargetState): StateDraft {
  return {
    ...state,
    bindings: state.bindings.copy(),
    intents: state.intents.copy(),
    attempts: state.attempts.copy(),
    spent: new Set(state.spent),
    disputes: new Map(state.disputes),
    matches: new Map(state.matches),
    reverted: new Map(state.reverted),
    orphans: new Map(state.orphans),
    elsewhere: new Map(state.elsewhere),
    exposures: new Map(state.exposures),
    recovered: new Set(state.recovered),
    cleared: new Set(state.cleared),
    suspended: new Map(state.suspended),
  }
}

/** The part of a target that a webhook or a few known findings are about. */
export interface Focus {
  addresses?: readonly Address[]
  /** Those of them that are there only to have a pin moved. They are compared, and their health is left to scans. */
  followers?: readonly Address[]
  live?: { kind: string; id: string }
  /** Where direct reads would not be enough, `NeedsFullRead` is thrown, and the whole target is not read. */
  orNothing?: true
}

export function keyOf(kind: string, id: string): string {
  return `${kind} ${id}`
}

/** Names need not be unique, so what nobody declared goes by its id. */
export function unmanagedAddress({ target }: Pick<TargetState, 'target'>, { kind, live }: Found): Address {
  return addressOf(target.name, kind.name, live.id)
}

/** A declaration on another target that means a live resource. It `owns` it if it may write it. */
export interface SiblingClaim {
  address: Address
  owns: boolean
}

/** The declaration on another target that means this live resource. */
export function declaredElsewhere({ elsewhere }: TargetState, { kind, live }: Found): Address | undefined {
  return elsewhere.get(keyOf(kind.name, live.id))?.address
}
