import { setImmediate } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { all, inParallel } from '../../shared/core/parallel.ts'

it('inParallel starts its items in order, and gives their results in order', async () => {
  const items = Array.from({ length: 25 }, (_, index) => index)
  const started = []
  const results = await inParallel(items, async (item) => started.push(item) && setImmediate(item * 2))
  expect([started, results]).toEqual([items, items.map((item) => item * 2)])
})

it('all waits for everything, and fails with the first in order, not in time', async () => {
  const done = []
  const later = (what: string) => setImmediate().then(() => done.push(what))
  const work = [later('first').then(() => Promise.reject('first')), Promise.reject('second'), later('third')]
  await expect(all(work)).rejects.toBe('first')
  expect(done).toEqual(['first', 'third'])
})
