import type { Bucket } from '../../shared/core/runtime.ts'
import { MemoryBucket } from '../support/memory-runtime.ts'
import type { Scheduler } from './scheduler.ts'
import { RememberingStore } from './store.ts'

/** Where one installation keeps what it knows: a bucket and a secret store. */
export class State {
  readonly memory = new MemoryBucket()
  readonly bucket: Bucket
  readonly store: RememberingStore
  /** Oldest first. */
  readonly backups: ReturnType<State['backUp']>[] = []

  constructor(scheduler: Scheduler, sabotage = (bucket: Bucket) => bucket) {
    this.bucket = sabotage(this.memory)
    this.store = new RememberingStore(scheduler)
  }

  /** Those that parse. */
  get pages() {
    return [...this.memory.objects.keys()].flatMap((key) => (key.startsWith('ledger/') && this.page(key)) || [])
  }

  page(key: string) {
    const text = String(this.memory.objects.get(key)?.body)
    return text.endsWith('}') ? JSON.parse(text) : undefined
  }

  backUp() {
    return { objects: new Map(this.memory.objects), secrets: this.store.copy() }
  }
}
