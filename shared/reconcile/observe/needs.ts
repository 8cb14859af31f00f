import type { Address } from '../../core/address.ts'
import { own } from '../../core/data.ts'
import type { Kind, Live, Need, Note, Reader } from '../../core/kind.ts'
import { all } from '../../core/parallel.ts'
import { findingKey } from '../../ledger/journal.ts'
import { declaredOn } from './declarations.ts'
import type { Inventory } from './inventory.ts'
import { keyOf, type StateDraft, type TargetState } from './target-state.ts'

/**
 * Notes each resource that needs another which is archived or gone. A full read has the lists to tell that. A narrow
 * one would take a request for each need, and so looks only where a finding is open.
 */
export async function checkNeeds(state: StateDraft, inventory: Inventory, reader: Reader<unknown>): Promise<void> {
  const checker = new NeedsChecker(state, inventory, reader)
  const checks = [...state.matches].flatMap(([address, { resource, live, lagging }]) => {
    const isWanted = resource.kind.needs && (state.full || state.open.get(findingKey(address, 'unhealthy')))
    return isWanted && live && !lagging ? checker.check(address, resource.kind, live) : []
  })
  await all(checks)
}

/** Whether the end of a resource of this kind could stop one that is declared on the target. */
export function mayBeNeeded(state: TargetState, { name }: Kind): boolean {
  const users = state.target.kinds.filter(
    ({ needs, traits }) => needs && Object.values(traits).some(({ ref }) => ref === name),
  )
  return users.some((kind) => declaredOn(state).ofKind(kind).length > 0)
}

class NeedsChecker {
  readonly #state: StateDraft
  readonly #inventory: Inventory
  readonly #reader: Reader<unknown>
  readonly #reads = new Map<string, Promise<void>>()
  readonly #versions = new Map<string, Promise<Live[]>>()

  constructor(state: StateDraft, inventory: Inventory, reader: Reader<unknown>) {
    this.#state = state
    this.#inventory = inventory
    this.#reader = reader
  }

  async check(address: Address, kind: Kind, live: Live): Promise<void> {
    const needs = await this.#needsOf(address, kind, live)
    const notes = (await all(needs.map((need) => this.#noteOn(need, live)))).flat()
    const match = this.#state.matches.get(address)
    if (match && notes.length > 0) this.#state.matches.set(address, { ...match, notes: [...match.notes, ...notes] })
  }

  async #needsOf(address: Address, kind: Kind, live: Live): Promise<readonly Need[]> {
    const { bindings } = this.#state
    const known = bindings.get(address)?.needs
    if (known && known.revision === live.revision) return known.list
    let isOld = false
    const list = await kind.needs?.(live, async (name, id, version) => {
      const pinned = this.#kindNamed(name)
      const current = pinned && (await this.#find(pinned, id))
      if (!pinned || !current || current.revision === version) return current?.spec
      isOld = true
      return (await this.#versionsFrom(pinned, id, version)).find(({ revision }) => revision === version)?.spec
    })
    const binding = bindings.get(address)
    const needs = isOld && list ? { revision: live.revision, list } : undefined
    if (binding && (needs || known)) bindings.set(address, { ...binding, needs })
    return list ?? []
  }

  async #noteOn({ kind: name, id, role, field }: Need, user: Live): Promise<Note[]> {
    const kind = this.#kindNamed(name)
    const live = kind && (await this.#find(kind, id))
    if (!kind || (live && !live.ended)) return []
    const message = `Its ${role} ${id} was ${live?.ended ?? 'deleted'}, so it cannot run until it is given another.`
    return [{ type: 'unhealthy', message, about: { field, value: own(user.spec, field) } }]
  }

  /** A list leaves out what has ended, and may skip what has not, so a direct read decides. */
  async #find(kind: Kind, id: string): Promise<Live | undefined> {
    if (!this.#inventory.get(kind, id)) {
      const read = this.#reads.get(keyOf(kind.name, id)) ?? this.#inventory.fetch(kind, id)
      this.#reads.set(keyOf(kind.name, id), read)
      await read
    }
    return this.#inventory.get(kind, id)
  }

  #versionsFrom(kind: Kind, id: string, version: number): Promise<Live[]> {
    const key = keyOf(kind.name, `${id} ${version}`)
    const read = this.#versions.get(key) ?? kind.versions?.(this.#reader, id, version) ?? Promise.resolve([])
    this.#versions.set(key, read)
    return read
  }

  #kindNamed(name: string): Kind | undefined {
    return this.#state.target.kinds.find((kind) => kind.name === name)
  }
}
