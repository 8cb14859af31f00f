import type { Clock } from '../../core/clock.ts'
import { groupBy } from '../../core/data.ts'
import { SECOND } from '../../core/duration.ts'
import type { Kind, Live, Reader } from '../../core/kind.ts'
import { all } from '../../core/parallel.ts'
import type { Found } from './target-state.ts'

const REREADS_AFTER_WRITE = 2

/** What has been read of a target, by kind and id. */
export class Inventory {
  readonly #reader: Reader<unknown>
  readonly #clock: Clock
  readonly #byKind = new Map<Kind, Map<string, Live>>()
  readonly #byIdentity = new Map<Kind, Map<string, Live[]>>()

  constructor(reader: Reader<unknown>, clock: Clock) {
    this.#reader = reader
    this.#clock = clock
  }

  async list(kinds: readonly Kind[]): Promise<void> {
    const lists = await all(kinds.map(async (kind) => ({ kind, lives: await kind.list(this.#reader) })))
    for (const { kind, lives } of lists) for (const live of lives) this.#of(kind).set(live.id, live)
  }

  /** Reads one resource directly. Just after a write of ours, one denial that it exists is not enough. */
  async fetch(kind: Kind, id: string, freshlyWritten = false): Promise<void> {
    let live = await kind.get?.(this.#reader, id)
    for (let again = 0; !live && kind.get && freshlyWritten && again < REREADS_AFTER_WRITE; again++) {
      await this.#clock.sleep(SECOND / 2)
      live = await kind.get(this.#reader, id)
    }
    if (live) this.#of(kind).set(id, live)
  }

  /** Puts a direct read in the place of what a list said. */
  async fetchAgain(kind: Kind, id: string): Promise<void> {
    this.#of(kind).delete(id)
    await this.fetch(kind, id)
  }

  add(kind: Kind, live: Live): void {
    this.#of(kind).set(live.id, live)
  }

  get(kind: Kind, id: string): Live | undefined {
    return this.#of(kind).get(id)
  }

  active(kind: Kind): Live[] {
    return [...this.#of(kind).values()].filter((live) => !live.ended)
  }

  /** The active ones with an identity. Ask only once all has been read. */
  named(kind: Kind, identity: string): Live[] {
    const index = this.#byIdentity.get(kind) ?? groupBy(this.active(kind), ({ spec }) => kind.identity(spec))
    this.#byIdentity.set(kind, index)
    return index.get(identity) ?? []
  }

  everyActive(): Found[] {
    return [...this.#byKind.keys()].flatMap((kind) => this.active(kind).map((live) => ({ kind, live })))
  }

  #of(kind: Kind): Map<string, Live> {
    const lives = this.#byKind.get(kind) ?? new Map<string, Live>()
    this.#byKind.set(kind, lives)
    return lives
  }
}
