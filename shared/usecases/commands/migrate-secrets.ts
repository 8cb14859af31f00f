import { inParallel } from '../../core/parallel.ts'
import type { SecretStore } from '../../core/runtime.ts'
import type { Secret } from '../../core/secret.ts'

export interface SecretWithVersions {
  location: string
  current?: string
  /** Oldest first. */
  versions: readonly { id: string; value: Secret }[]
}

/** Copies secrets under the version ids that the ledger knows them by. A second call sends only what is new. */
export class SecretCopier {
  /** Where the store already had a value of its own, which is left as it is. */
  readonly kept = new Set<string>()
  readonly #store: SecretStore
  readonly #copied = new Map<string, Set<string>>()

  constructor(store: SecretStore) {
    this.#store = store
  }

  get count(): number {
    return this.#copied.size
  }

  async copy(secrets: readonly SecretWithVersions[]): Promise<void> {
    await inParallel(secrets, async ({ location, current, versions }) => {
      const theirs = await this.#store.current(location)
      if (theirs && !versions.some(({ id }) => id === theirs.id)) return void this.kept.add(location)

      const copied = this.#copied.get(location) ?? new Set()
      this.#copied.set(location, copied)
      for (const { id, value } of versions.filter(({ id }) => !copied.has(id))) {
        await this.#store.stage(location, id, value)
        copied.add(id)
      }
      if (current && current !== theirs?.id) await this.#store.promote(location, current)
    })
  }
}
