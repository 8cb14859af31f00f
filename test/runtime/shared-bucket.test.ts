import { describe, expect, it } from 'vitest'
import { systemClock } from '../../shared/core/clock.ts'
import { RemoteError } from '../../shared/core/errors.ts'
import { assertConditionalWrites, SharedBucket } from '../../shared/runtime/shared-bucket.ts'
import { memoryRuntime } from '../support/memory-runtime.ts'

const BODY = Buffer.from('text')

/** A sound bucket, and the same with its writes passed through `put`. */
function server(put) {
  const { bucket } = memoryRuntime(systemClock)
  const force = async (key, body) => bucket.put(key, body, (await bucket.get(key))?.etag ?? null)
  const faulty = {
    get: (key, etag) => bucket.get(key, etag),
    list: (prefix) => bucket.list(prefix),
    put: (key, body, ifEtag) =>
      put({ ifEtag, honour: () => bucket.put(key, body, ifEtag), ignore: () => force(key, body) }),
  }
  return { bucket, shared: new SharedBucket(faulty, 'team/') }
}

const answer = (status: number) => Promise.reject(new RemoteError(`answered ${status}`, status))

describe('the check of conditional writes', () => {
  it.each([
    ['ignores If-None-Match', ({ ifEtag, honour, ignore }) => (ifEtag ? honour() : ignore())],
    ['ignores If-Match', ({ ifEtag, honour, ignore }) => (ifEtag ? ignore() : honour())],
    ['refuses a write whose If-Match holds', async ({ ifEtag, honour }) => (ifEtag ? 'conflict' : honour())],
    ['has no conditional writes', () => answer(501)],
  ])('refuses a server that %s', async (fault, put) => {
    await expect(assertConditionalWrites(server(put).shared, 's3://b')).rejects.toThrow(`s3://b ${fault}`)
  })

  it('accepts a server whose every write lands and is then answered as a conflict', async () => {
    const { shared } = server(({ honour }) => honour().then(() => 'conflict'))
    await expect(assertConditionalWrites(shared, 's3://b')).resolves.toBeUndefined()
  })
})

describe('a write that is answered with 500', () => {
  it('is a conflict if the object has moved on, and an outage if it has not', async () => {
    const { bucket, shared } = server(() => answer(500))
    await expect(shared.put('key', BODY, null)).rejects.toThrow('answered 500')
    const { etag } = await bucket.put('team/key', BODY, null)
    expect(await shared.put('key', BODY, null)).toBe('conflict')
    expect(await shared.put('key', BODY, '"older"')).toBe('conflict')
    await expect(shared.put('key', BODY, etag)).rejects.toThrow('answered 500')
  })
})
