import { pino } from 'pino'
import { describe, expect, it, vi } from 'vitest'
import { MemoryQueue } from '../../shared/runtime/local/queue.ts'
import { processBatch } from '../../shared/wiring/lambda/batch.ts'

const job = (scope: string, trace: string) => ({ type: 'scan', scope, trace })

function record(scope: string, id: string, { attempt = 1, body = JSON.stringify(job(scope, id)) } = {}) {
  return { messageId: id, body, attributes: { MessageGroupId: scope, ApproximateReceiveCount: String(attempt) } }
}

/** Each job takes a second, and one whose trace starts with `bad` fails. */
async function run(records, { seconds = 100, setAside = vi.fn() } = {}) {
  let now = 0
  const ran: string[] = []
  const lines: Record<string, unknown>[] = []
  const counted: string[] = []
  const queue = new MemoryQueue()
  const showAgainAfter = vi.fn()
  const reply = await processBatch(records, {
    type: 'scan',
    async run({ trace }) {
      ran.push(trace)
      now += 1000
      if (trace.startsWith('bad')) throw new Error(`refused sk-ant-api03-${'x'.repeat(40)}`)
    },
    inbox: { showAgainAfter, setAside },
    queue,
    deadline: new Date(seconds * 1000),
    clock: { now: () => new Date(now), sleep: async () => {} },
    log: pino({}, { write: (line) => lines.push(JSON.parse(line)) }),
    count: (metric) => counted.push(metric),
  })
  return {
    ran,
    lines,
    counted,
    queued: queue.take(),
    failed: reply.batchItemFailures.map((failure) => failure.itemIdentifier),
    hurried: showAgainAfter.mock.calls.flatMap(([records]) => records.map(({ messageId }) => messageId)),
    setAside: setAside.mock.calls.map(([{ messageId }]) => messageId),
  }
}

describe('a batch of messages', () => {
  it('stops a group at its first failure, retries it soon, and goes on with the others', async () => {
    expect(await run([record('a', 'a1'), record('a', 'bad'), record('b', 'b1'), record('a', 'a3')])).toMatchObject({
      ran: ['a1', 'bad', 'b1'],
      failed: ['bad', 'a3'],
      hurried: ['bad', 'a3'],
      setAside: [],
      counted: ['Jobs', 'Failures', 'Jobs'],
    })
  })

  it('sets a job aside on its third failure, and lets its group go on', async () => {
    expect(await run([record('a', 'bad', { attempt: 3 }), record('a', 'a2', { attempt: 3 })])).toMatchObject({
      ran: ['bad', 'a2'],
      failed: [],
      setAside: ['bad'],
    })
  })

  it.each(['not json: canary', 'null', '{"type":"scan","note":"canary"}', '{"type":"rotate","scope":"a","trace":"t"}'])(
    'sets %s aside at once, unquoted, and lets its group go on',
    async (body) => {
      const result = await run([record('a', 'poison', { body }), record('a', 'a2')])
      expect(result).toMatchObject({ ran: ['a2'], failed: [], setAside: ['poison'] })
      expect(JSON.stringify(result.lines)).not.toContain('canary')
    },
  )

  it('keeps a message that could not be set aside', async () => {
    const setAside = vi.fn().mockRejectedValue(new Error('down'))
    const result = await run([record('a', 'poison', { body: '' }), record('b', 'b1')], { setAside })
    expect(result).toMatchObject({ ran: ['b1'], failed: ['poison'] })
  })

  it('passes jobs that there is no time for to new messages', async () => {
    const result = await run([record('a', 'a1'), record('a', 'a2'), record('b', 'b1')], { seconds: 1 })
    expect(result).toMatchObject({ ran: ['a1'], failed: [], queued: [job('a', 'a2'), job('b', 'b1')] })
  })

  it('logs under the correlation id, with tokens masked', async () => {
    const { lines } = await run([record('a', 'bad-trace')])
    expect(lines).toMatchObject([{ trace: 'bad-trace', scope: 'a', attempt: 1, msg: 'job failed' }])
    expect(lines[0]?.error).toMatch(/^refused (?!.*xxxx)/)
  })
})
