import type { Clock } from '../../shared/core/clock.ts'
import type { Bucket, SecretStore, SecretVersion, StoredObject } from '../../shared/core/runtime.ts'
import type { Secret } from '../../shared/core/secret.ts'
import { MemoryQueue } from '../../shared/runtime/local/queue.ts'

export class MemoryBucket implements Bucket {
  objects = new Map<string, StoredObject>()
  puts: { key: string; bytes: number }[] = []
  /** The last few bodies that were put under each key of the ledger, newest first. */
  kept = new Map<string, Uint8Array[]>()

  async get(key: string, knownEtag?: string) {
    const object = this.objects.get(key)
    return object && object.etag === knownEtag ? 'unchanged' : object
  }

  async put(key: string, body: Uint8Array, ifEtag: string | null) {
    if ((this.objects.get(key)?.etag ?? null) !== ifEtag) return 'conflict'
    const etag = String(this.puts.push({ key, bytes: body.length }))
    this.objects.set(key, { body, etag })
    if (key.startsWith('ledger/')) this.kept.set(key, [body, ...(this.kept.get(key) ?? [])].slice(0, 8))
    return { etag }
  }

  async delete(key: string) {
    this.objects.delete(key)
    this.kept.delete(key)
  }

  async *versions(key: string) {
    for (const body of this.kept.get(key) ?? []) yield { body, savedAt: new Date(0) }
  }

  async list(prefix: string) {
    const keys = [...this.objects.keys()].filter((key) => key.startsWith(prefix)).sort()
    return keys.map((key) => ({ key, etag: this.objects.get(key).etag }))
  }

  /** Everything that it holds, for looking for what must not be there. */
  text() {
    return [...this.objects].map(([key, { body }]) => `${key} ${Buffer.from(body)}`).join('\n')
  }
}

export class MemorySecretStore implements SecretStore {
  secrets = new Map<
    string,
    { current: string; previous?: string; versions: Map<string, SecretVersion & { value: Secret }> }
  >()
  clock: Pick<Clock, 'now'>

  constructor(clock: Pick<Clock, 'now'>) {
    this.clock = clock
  }

  async sweep(locations: readonly string[]) {
    const found = await Promise.all(
      locations.map(async (location) => [location, await this.current(location)] as const),
    )
    const withPrevious = ([location, version]) => [
      location,
      { ...version, previous: this.secrets.get(location).previous },
    ]
    return new Map(found.filter(([, version]) => version).map(withPrevious))
  }

  async current(location: string) {
    const secret = this.secrets.get(location)
    return secret && { id: secret.current, createdAt: secret.versions.get(secret.current).createdAt }
  }

  async versions(location: string) {
    return [...(this.secrets.get(location)?.versions.values() ?? [])].map(({ id, createdAt }) => ({ id, createdAt }))
  }

  async read(location: string, version?: string) {
    const secret = this.secrets.get(location)
    return secret?.versions.get(version ?? secret.current)?.value
  }

  /** As in Secrets Manager, a secret's first version is current at once. */
  async stage(location: string, id: string, value: Secret) {
    const secret = this.secrets.get(location) ?? { current: id, versions: new Map() }
    const known = secret.versions.get(id)
    if (known && known.value.reveal() !== value.reveal()) throw new Error(`${location} has another value as ${id}`)
    secret.versions.set(id, known ?? { id, value, createdAt: this.clock.now() })
    this.secrets.set(location, secret)
  }

  async promote(location: string, id: string) {
    const secret = this.secrets.get(location)
    if (!secret?.versions.has(id)) throw new Error(`${location} has no version ${id}`)
    if (secret.current !== id) Object.assign(secret, { current: id, previous: secret.current })
  }

  describe(location: string) {
    return `memory:${location}`
  }

  /** Every value that it has ever held, beneath a prefix. */
  values(prefix = '') {
    return [...this.secrets]
      .filter(([location]) => location.startsWith(prefix))
      .flatMap(([, { versions }]) => [...versions.values()].map(({ value }) => value.reveal()))
  }
}

export function memoryRuntime(clock: Pick<Clock, 'now'> = { now: () => new Date() }) {
  return {
    bucket: new MemoryBucket(),
    queue: new MemoryQueue(),
    secrets: new MemorySecretStore(clock),
    process: { id: 'test', hasEnded: () => false },
  }
}
