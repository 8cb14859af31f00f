import type { Bucket } from '../../shared/core/runtime.ts'

// Buckets that take one of the engine's safeguards away, to show that the simulation notices.

const over = (bucket: Bucket, changes: Partial<Bucket>): Bucket => ({
  get: (key, etag) => bucket.get(key, etag),
  put: (key, body, etag) => bucket.put(key, body, etag),
  list: (prefix) => bucket.list(prefix),
  ...changes,
})

/** Every lease seems free, and everyone who asks gets it. */
export function withoutLeases(bucket: Bucket) {
  return over(bucket, {
    put: async (key, body, etag) => (key.startsWith('leases/') ? { etag: 'granted' } : bucket.put(key, body, etag)),
  })
}

/** Saves each page without its intents to create, and has its writer read it afresh. */
export function withoutIntents(bucket: Bucket) {
  return over(bucket, {
    async put(key, body, etag) {
      if (!key.startsWith('ledger/')) return bucket.put(key, body, etag)
      const page = { ...JSON.parse(String(body)), intents: {} }
      const result = await bucket.put(key, Buffer.from(JSON.stringify(page)), etag)
      return result === 'conflict' ? result : { etag: 'unknown' }
    },
  })
}

/** Saves each target's page as if its read had found nothing wrong. */
export function withoutFindings(bucket: Bucket) {
  return over(bucket, {
    async put(key, body, etag) {
      if (!key.startsWith('ledger/targets/')) return bucket.put(key, body, etag)
      const page = { ...JSON.parse(String(body).replaceAll(',"found":true', '')), findings: {}, outbox: [] }
      const result = await bucket.put(key, Buffer.from(JSON.stringify(page)), etag)
      return result === 'conflict' ? result : { etag: 'unknown' }
    },
  })
}
