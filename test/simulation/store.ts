import type { Secret } from '../../shared/core/secret.ts'
import { MemorySecretStore } from '../support/memory-runtime.ts'

/** A secret store that remembers what it was like before each location's latest change. */
export class RememberingStore extends MemorySecretStore {
  readonly #before = new Map<string, { at: number; secret: unknown }>()

  override stage(location: string, id: string, value: Secret) {
    this.#remember(location)
    return super.stage(location, id, value)
  }

  override promote(location: string, id: string) {
    this.#remember(location)
    return super.promote(location, id)
  }

  /** The store without its changes of the last `lag` milliseconds, if it has any. */
  lagging(lag: number) {
    const recent = [...this.#before].filter(([, { at }]) => this.clock.now().getTime() - at < lag)
    if (recent.length === 0) return undefined
    const store = new MemorySecretStore(this.clock)
    store.secrets = new Map([...this.secrets, ...recent.map(([location, { secret }]) => [location, secret])])
    return store
  }

  copy(secrets = this.secrets) {
    return new Map(
      [...secrets].map(([location, secret]) => [location, { ...secret, versions: new Map(secret.versions) }]),
    )
  }

  restore(secrets: MemorySecretStore['secrets']) {
    this.secrets = this.copy(secrets)
    this.#before.clear()
  }

  #remember(location: string) {
    const secret = this.secrets.get(location)
    const copy = secret && { ...secret, versions: new Map(secret.versions) }
    this.#before.set(location, { at: this.clock.now().getTime(), secret: copy })
  }
}
