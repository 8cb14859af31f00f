import { describe, expect, it, onTestFinished, vi } from 'vitest'
import type { Job } from '../../shared/core/runtime.ts'
import { MemoryQueue } from '../../shared/runtime/local/queue.ts'
import { Workers } from '../../shared/wiring/local/workers.ts'

const job = (type: Job['type'], scope: string): Job => ({ type, scope, trace: 't' })

/** Each batch runs until the test ends it. */
function rig() {
  vi.useFakeTimers({ toFake: ['setTimeout'] })
  onTestFinished(() => void vi.useRealTimers())
  const queue = new MemoryQueue()
  const batches: { names: string; end(failures: string[]): void }[] = []
  const workers = new Workers(queue, (jobs) => {
    const names = jobs.map(({ type, scope }) => `${type} ${scope}`).join(', ')
    return new Promise((end) => batches.push({ names, end }))
  })
  const started = async () => {
    await new Promise(setImmediate)
    return batches.map(({ names }) => names)
  }
  return { queue, workers, batches, started }
}

describe('the workers of serve', () => {
  it('start at once, side by side across targets, and with no heal waiting for a full scan', async () => {
    const { queue, batches, started } = rig()
    await queue.send([job('notify', '*'), job('scan', 'prod'), job('scan', 'fleet')])
    await started()
    await queue.send([job('reconcile', 'prod'), job('scan', 'prod'), job('scan', 'prod')])
    expect(await started()).toEqual(['notify *', 'scan prod', 'scan fleet', 'reconcile prod'])
    await queue.send([{ ...job('scan', 'prod'), only: { kind: 'claude.agent', id: 'a' } }, job('reconcile', 'prod')])
    batches[1].end([])
    expect((await started()).slice(4)).toEqual(['scan prod'])
    batches[3].end([])
    expect((await started()).slice(5)).toEqual(['scan prod, reconcile prod'])
  })

  it('try a failing job three times', async () => {
    const { queue, batches, started } = rig()
    await queue.send([job('notify', '*')])
    for (let round = 0; round < 5; round++) {
      await started()
      batches.at(-1).end(['it is down'])
      await started()
      vi.runAllTimers()
    }
    expect(await started()).toHaveLength(3)
  })

  it('finish what is running when stopped, and start nothing more', async () => {
    const { queue, workers, batches, started } = rig()
    await queue.send([job('scan', 'prod')])
    await started()
    await queue.send([job('scan', 'prod')])
    const stopped = vi.fn()
    workers.stop().then(stopped)
    await started()
    expect(stopped).not.toHaveBeenCalled()
    batches[0].end([])
    expect(await started()).toEqual(['scan prod'])
    expect(stopped).toHaveBeenCalled()
  })
})
