import { setImmediate as nextTick } from 'node:timers/promises'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { createSandbox } from '../../sandbox/sandbox.ts'
import { RemoteError } from '../../shared/core/errors.ts'
import { type Fetch, guarded, MAX_REPLY_BYTES } from '../../shared/core/http.ts'
import { RateLimiter } from '../../shared/platforms/rate-limiter.ts'
import { createTransport, type TransportOptions } from '../../shared/platforms/transport.ts'

const URL = 'http://127.0.0.1/thing'
const START = Date.parse('2027-01-04T09:00:00Z')
const LIMITS = { concurrency: 4, timeoutMs: 30_000 }

const reply = (status: number, headers: Record<string, string> = {}) => new Response('{}', { status, headers })
const brokenConnection = new TypeError('fetch failed', { cause: new Error('other side closed') })

/** Answers from a script, whose last line repeats, and notes when each request left. */
function scripted(script: (Response | Error)[], limits = {}, options: Partial<TransportOptions> = {}) {
  let elapsed = 0
  const times: number[] = []
  const clock = {
    now: () => new Date(START + elapsed),
    async sleep(milliseconds: number) {
      const wakeAt = elapsed + milliseconds
      await nextTick()
      elapsed = Math.max(elapsed, wakeAt)
    },
  }
  const fetch: Fetch = async () => {
    const next = script[Math.min(times.push(elapsed), script.length) - 1] as Response | Error
    if (next instanceof Error) throw next
    return next.clone()
  }
  return { send: createTransport({ ...LIMITS, ...limits }, { fetch, clock, ...options }), times, clock }
}

describe("a target's transport", () => {
  it('keeps no more requests in flight than its concurrency', async () => {
    const flying = { now: 0, most: 0 }
    const fetch: Fetch = async () => {
      flying.most = Math.max(flying.most, ++flying.now)
      await nextTick()
      flying.now--
      return reply(200)
    }
    const clock = { now: () => new Date(START), sleep: async () => {} }
    const send = createTransport({ ...LIMITS, concurrency: 3 }, { fetch, clock })
    await Promise.all(Array.from({ length: 12 }, () => send(URL)))
    expect(flying.most).toBe(3)
  })

  it('spaces requests to its rate, even when they are asked for at once', async () => {
    const { send, times } = scripted([reply(200)], { requestsPerMinute: 120 })
    await Promise.all([send(URL), send(URL), send(URL), send(URL)])
    expect(times).toEqual([0, 500, 1000, 1500])
  })

  describe("with a platform's pace of reads", () => {
    const readPace = { burst: 3, perMinute: 60 }
    const inTurn = async (count: number, send: () => Promise<unknown>) => {
      for (let sent = 0; sent < count; sent++) await send()
    }

    it('sends a burst at once and the rest in step, and earns the burst back while idle', async () => {
      const { send, times, clock } = scripted([reply(200)], {}, { readPace })
      await inTurn(5, () => send(URL))
      await clock.sleep(60_000)
      await inTurn(4, () => send(URL))
      expect(times).toEqual([0, 0, 0, 1000, 2000, 62_000, 62_000, 62_000, 63_000])
    })

    it('neither holds back nor counts a write', async () => {
      const { send, times } = scripted([reply(200)], {}, { readPace })
      await inTurn(4, () => send(URL, { method: 'POST' }))
      await inTurn(3, () => send(URL))
      expect(times).toEqual(Array(7).fill(0))
    })

    it.each([
      [120, [0, 500, 1000, 1500, 2000]],
      [1e9, [0, 0, 0, 0, 0]],
    ])("keeps to the target's own %i a minute in its place", async (requestsPerMinute, expected) => {
      const { send, times } = scripted([reply(200)], { requestsPerMinute }, { readPace })
      await inTurn(5, () => send(URL))
      expect(times).toEqual(expected)
    })
  })

  it('keeps its lease throughout a wait that is longer than a request may take', async () => {
    const kept: number[] = []
    const keepAlive = async () => void kept.push(clock.now().getTime() - START)
    const { send, clock } = scripted([reply(200)], { requestsPerMinute: 1, timeoutMs: 20_000 }, { keepAlive })
    await send(URL)
    await send(URL)
    expect(new Set(kept)).toEqual(new Set([0, 20_000, 40_000, 60_000]))
  })

  it('names the method and the route of a request that got no answer, without its query', async () => {
    await expect(scripted([brokenConnection]).send(`${URL}?key=1`, { method: 'post' })).rejects.toMatchObject({
      message: 'http://127.0.0.1 could not be reached: other side closed (POST /thing)',
    })
  })

  it.each([
    ['seconds', '7'],
    ['a date', new Date(START + 7000).toUTCString()],
  ])('waits out a Retry-After given in %s, for a write too', async (_form, header) => {
    const { send, times } = scripted([reply(429, { 'retry-after': header }), reply(200)])
    expect((await send(URL, { method: 'POST' })).status).toBe(200)
    expect(times).toEqual([0, 7000])
  })

  it('leaves a wait of over a minute to the next run', async () => {
    const { send, times } = scripted([reply(429, { 'retry-after': '3600' })])
    expect((await send(URL)).status).toBe(429)
    expect(times).toEqual([0])
  })

  it('backs off, then gives up, when it is throttled for good', async () => {
    const { send, times } = scripted([reply(429)])
    expect((await send(URL)).status).toBe(429)
    expect(times).toEqual([0, 250, 750, 1750, 3750, 7750])
  })

  it('repeats neither a refused credential, nor the 429 that follows one', async () => {
    const { send, times } = scripted([reply(401), reply(429, { 'retry-after': '60' })])
    expect([(await send(URL)).status, (await send(URL)).status]).toEqual([401, 429])
    expect(times).toEqual([0, 0])
  })

  it('tries a failed read three times', async () => {
    expect((await scripted([reply(503), brokenConnection, reply(200)]).send(URL)).status).toBe(200)
    const { send, times } = scripted([reply(500)])
    expect((await send(URL)).status).toBe(500)
    expect(times).toHaveLength(3)
  })

  it.each([400, 403, 404, 409, 501])('takes %i as final', async (status) => {
    const { send, times } = scripted([reply(status), reply(200)])
    expect((await send(URL)).status).toBe(status)
    expect(times).toHaveLength(1)
  })

  it.each(['POST', 'put', 'DELETE'])('never repeats a %s that may have been carried out', async (method) => {
    const failed = scripted([reply(503, { 'retry-after': '1' }), reply(200)])
    expect((await failed.send(URL, { method })).status).toBe(503)
    const lost = scripted([brokenConnection, reply(200)])
    await expect(lost.send(URL, { method })).rejects.toMatchObject({ name: 'RemoteError', refused: false })
    expect([failed.times, lost.times]).toEqual([[0], [0]])
  })

  it('sends no write once its lease has run out, and still reads', async () => {
    const { send, times } = scripted([reply(200)], {}, { beforeWrite: () => Promise.reject(new Error('lease lost')) })
    await expect(send(URL, { method: 'POST' })).rejects.toThrow('lease lost')
    expect(times).toEqual([])
    expect((await send(URL)).status).toBe(200)
  })
})

describe('a transport with a deadline', () => {
  const after = (seconds: number) => ({ deadline: new Date(START + seconds * 1000) })
  const unsent = { message: expect.stringContaining('out of time'), refused: true, passing: true }

  it.each([
    ['a failed read', reply(503), [0, 250]],
    ['a throttled request', reply(429), [0, 250]],
    ['a Retry-After', reply(429, { 'retry-after': '7' }), [0]],
  ])('gives up on %s without waiting past it', async (_, answer, expected) => {
    const { send, times, clock } = scripted([answer], {}, after(0.5))
    expect((await send(URL)).status).toBe(answer.status)
    expect(times).toEqual(expected)
    expect(clock.now().getTime() - START).toBe(expected.at(-1))
  })

  it('sends nothing more to a platform that hangs, however many requests are in line', async () => {
    let sent = 0
    const fetch = async () => {
      sent++
      await clock.sleep(LIMITS.timeoutMs)
      throw brokenConnection
    }
    const { send, clock } = scripted([], { concurrency: 1 }, { fetch, ...after(40) })
    const [first, ...rest] = await Promise.all(Array.from({ length: 50 }, () => send(URL).catch((error) => error)))
    expect([sent, clock.now().getTime() - START]).toEqual([2, 60_250])
    expect(first).toMatchObject({ refused: false })
    expect(rest).toMatchObject(Array(49).fill(unsent))
  })

  it('gives a step a minute to finish, and keeps no turn from the next run for what it did not send', async () => {
    const rateLimiter = new RateLimiter()
    const { send, times } = scripted([reply(200)], { requestsPerMinute: 2 }, { rateLimiter, ...after(1) })
    for (const _ of [1, 2, 3]) await send(URL, { method: 'POST' })
    await expect(send(URL, { method: 'POST' })).rejects.toMatchObject(unsent)
    expect(times).toEqual([0, 30_000, 60_000])
    expect(rateLimiter.reserve({ burst: 1, perMinute: 2 }, START) - START).toBe(90_000)
  })

  it("cuts a target's long timeout to the time that is left", async () => {
    const timeout = vi.spyOn(AbortSignal, 'timeout')
    onTestFinished(() => timeout.mockRestore())
    await scripted([reply(200)], { timeoutMs: 600_000 }, after(10)).send(URL)
    expect(timeout.mock.calls).toEqual([[100_000]])
  })
})

describe('a guarded fetch', () => {
  it('follows no redirect, so a credential goes nowhere else', async () => {
    const sandbox = createSandbox()
    const server = await sandbox.listen()
    try {
      sandbox.fault({ path: '/api/v1/me', status: 307, headers: { location: `${server.url}/sink/elsewhere` } })
      await expect(guarded(fetch)(`${server.url}/api/v1/me`)).rejects.toThrow(/redirect, which is never followed/)
      expect(sandbox.requests.map(({ path }) => path)).toEqual(['/api/v1/me'])
    } finally {
      await server.close()
    }
  })

  it('stops reading an endless reply at the limit', async () => {
    const chunk = new Uint8Array(1024 * 1024)
    let pulled = 0
    const endless = new ReadableStream({
      pull(controller) {
        pulled += chunk.length
        controller.enqueue(chunk)
      },
    })
    await expect(guarded(async () => new Response(endless))(URL)).rejects.toThrow('a reply of over 32 MiB')
    expect(pulled).toBeLessThanOrEqual(MAX_REPLY_BYTES + 3 * chunk.length)
  })

  it('gives up on a server that never answers', async () => {
    const sandbox = createSandbox()
    sandbox.fault({ hang: true })
    await expect(guarded(sandbox.fetch, 5)(URL)).rejects.toThrow('did not answer within 0.005s')
  })

  it('fails at once, not later, when a reply breaks off', async () => {
    const broken = new ReadableStream({ pull: (controller) => controller.error(brokenConnection) })
    await expect(guarded(async () => new Response(broken))(URL)).rejects.toBeInstanceOf(RemoteError)
  })

  it('names the origin of a failure and not its path, which can be a secret', async () => {
    const send = guarded(() => Promise.reject(brokenConnection))
    await expect(send('http://127.0.0.1/hooks/private?key=1')).rejects.toMatchObject({
      message: 'http://127.0.0.1 could not be reached: other side closed',
    })
  })
})
