import { type Address, addressOf } from '../../core/address.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import type { Kind, Live, Note, Reader } from '../../core/kind.ts'
import type { Attempts, Binding, CreateIntent } from '../../ledger/binding.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'

export interface Found {
  kind: Kind
  live: Live
}

/** A declaration, with what was found for it. */
export interface MatchedResource {
  resource: Resource
  /** Absent if there is none, or it has ended. */
  live?: Live
  /** Set if it did exist. */
  ended?: NonNullable<Live['ended']> | 'deleted'
  /** The read is older than our last write, or its bundle is suspended, so nothing follows from it. */
  lagging?: true
  /** Which live resource is meant cannot be told, or it is not this bundle's to name. */
  unresolved?: true
  /** Of an external resource: a live value that was drift at the last read is still there. */
  accepted?: boolean
  notes: Note[]
}

export interface Orphan extends Found {
  address: Address
  binding: Binding
  /** For one that owns a secret: the resources, on any target, that were sent its value. */
  holders?: readonly Address[]
}

/** A working copy of a target's page. Its lease keeps other writers off these sections until they are saved. */
export interface LedgerDraft {
  bindings: Map<Address, Binding>
  intents: Map<Address, CreateIntent>
  attempts: Map<Address, Attempts>
  spent: Set<string>
}

/** One read of a target, matched with what is declared and what the ledger knows. Writes keep it up to date. */
export interface TargetState extends LedgerDraft {
  desired: DesiredState
  target: Target
  reader: Reader<unknown>
  startedAt: Date
  secrets: SecretRecords
  /** In dependency order. Unless `reader.full`, only those that were asked for. */
  matches: Map<Address, MatchedResource>
  orphans: Map<Address, Orphan>
  unmanaged: Found[]
  /** Addresses whose create had no clear reply, and turned out to have landed. */
  recovered: Set<Address>
  /** External bundles of which nothing is concluded: the state is locked or, with a reason, of another workspace. */
  suspended: Map<string, string | undefined>
  /** The addresses that are already reported as unmanaged. */
  knownUnmanaged: ReadonlySet<Address>
  /** When each open `blocked` finding was first seen. */
  blockedSince: ReadonlyMap<Address, string>
  /** Addresses that were read although no match or orphan has them now. */
  cleared: Set<Address>
}

/** The narrow read that a webhook or a few known findings need. */
export interface Focus {
  addresses?: readonly Address[]
  /** Those of them that are there only to have a pin moved. They are compared, and their health is left to scans. */
  followers?: readonly Address[]
  live?: { kind: string; id: string }
}

/** Names need not be unique, so what nobody declared goes by its id. */
export function unmanagedAddress({ target }: Pick<TargetState, 'target'>, { kind, live }: Found): Address {
  return addressOf(target.name, kind.name, live.id)
}
