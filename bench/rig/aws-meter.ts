import { groupBy } from '../../shared/core/data.ts'
import type { Bucket, Job, Queue, Runtime, SecretStore } from '../../shared/core/runtime.ts'

/** Dollars for each call in us-east-1. */
const PRICES = {
  GetObject: 0.0004 / 1000,
  PutObject: 0.005 / 1000,
  ListObjectsV2: 0.005 / 1000,
  SqsRequest: 0.5 / 1e6,
  ListSecrets: 0.05 / 10_000,
  GetSecretValue: 0.05 / 10_000,
  Invoke: 0.2 / 1e6,
}
export type Call = keyof typeof PRICES

const PER_GB_SECOND = 0.0000133
const PER_SECRET_MONTH = 0.4
/** As serverless.yml has them. */
const FUNCTION_GB = 1
const TICKS_A_MONTH = (30 * 24 * 60) / 5

/** The sizes of pages and batches in shared/runtime/aws. */
const OBJECTS_A_PAGE = 1000
const SECRETS_A_PAGE = 100
const JOBS_A_BATCH = 10

/** Counts the SDK calls that shared/runtime/aws would make of what is asked of a runtime. */
export class AwsMeter {
  readonly calls = new Map<Call, number>()
  /** Those that the functions have sent. */
  readonly jobs: Job[] = []
  readonly runtime: Runtime
  #busyMs = 0

  constructor({ bucket, secrets, process }: Runtime, secretsInStore: number) {
    this.runtime = {
      bucket: this.#bucket(bucket),
      queue: this.#queue(),
      secrets: this.#secrets(secrets, secretsInStore),
      process,
    }
  }

  /** Around each invocation, its message is received, has its visibility changed, and is deleted. */
  async invoke(handler: () => Promise<void>): Promise<void> {
    this.count('Invoke')
    this.count('SqsRequest', 3)
    const startedAt = performance.now()
    await handler()
    this.#busyMs += performance.now() - startedAt
  }

  count(call: Call, times = 1): void {
    this.calls.set(call, (this.calls.get(call) ?? 0) + times)
  }

  /** In dollars, if every tick of the schedule were like the one that was counted. */
  monthly(secretsInStore: number): { calls: number; compute: number; secrets: number } {
    return {
      calls: TICKS_A_MONTH * [...this.calls].reduce((sum, [call, times]) => sum + PRICES[call] * times, 0),
      compute: TICKS_A_MONTH * (this.#busyMs / 1000) * FUNCTION_GB * PER_GB_SECOND,
      secrets: secretsInStore * PER_SECRET_MONTH,
    }
  }

  #bucket(bucket: Bucket): Bucket {
    return {
      get: (key, knownEtag) => {
        this.count('GetObject')
        return bucket.get(key, knownEtag)
      },
      put: (key, body, ifEtag) => {
        this.count('PutObject')
        return bucket.put(key, body, ifEtag)
      },
      list: async (prefix) => {
        const objects = await bucket.list(prefix)
        this.count('ListObjectsV2', Math.ceil(objects.length / OBJECTS_A_PAGE) || 1)
        return objects
      },
    }
  }

  #queue(): Queue {
    return {
      send: async (jobs) => {
        for (const { length } of groupBy(jobs, ({ type }) => type).values())
          this.count('SqsRequest', Math.ceil(length / JOBS_A_BATCH))
        this.jobs.push(...jobs)
      },
    }
  }

  #secrets(store: SecretStore, secretsInStore: number): SecretStore {
    const unexpected = (location: string): never => {
      throw new Error(`a clean tick looked up or changed the secret ${location}`)
    }
    return {
      versions: unexpected,
      sweep: (locations) => {
        this.count('ListSecrets', Math.ceil(secretsInStore / SECRETS_A_PAGE))
        return store.sweep(locations)
      },
      read: (location, version) => {
        this.count('GetSecretValue')
        return store.read(location, version)
      },
      describe: (location) => store.describe(location),
      current: unexpected,
      stage: unexpected,
      promote: unexpected,
    }
  }
}
