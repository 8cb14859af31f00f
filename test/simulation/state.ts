import type { Bucket } from '../../shared/core/runtime.ts'
import { LISTS } from '../../shared/ledger/page.ts'
import { pageAt } from '../../shared/ledger/page-keys.ts'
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
    return [...this.memory.objects.keys()].flatMap((key) => (pageAt(key) && this.page(key)) || [])
  }

  page(key: string) {
    const text = String(this.memory.objects.get(key)?.body)
    return text.endsWith('}') ? JSON.parse(this.whole(key, text)) : undefined
  }

  /** A head with its chunks put back in. It shares no code with the ledger, so that each checks the other. */
  whole(key: string, head: string) {
    if (!head.includes('"stacked":')) return head
    const { stacked, ...page } = JSON.parse(head)
    const folder = key.replace('ledger/', 'ledger/chunks/').replace('.json', '')
    for (const [section, { chunks, recent }] of Object.entries(stacked)) {
      const stored = chunks.flatMap(
        ({ id }) => JSON.parse(String(this.memory.objects.get(`${folder}/${id}.0.json`).body)).changes,
      )
      const entries = [...new Map([...stored, ...recent])].filter(([, value]) => value !== null)
      page[section] = LISTS.includes(section) ? entries.map(([, value]) => value) : Object.fromEntries(entries)
    }
    return JSON.stringify(page)
  }

  backUp() {
    return { objects: new Map(this.memory.objects), secrets: this.store.copy() }
  }
}
