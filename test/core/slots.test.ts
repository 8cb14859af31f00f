import { expect, test } from 'vitest'
import { slotsFor } from '../../shared/core/slots.ts'

test('tasks start in the order in which they came, those added on the way included', async () => {
  const slots = slotsFor(2)
  const started: number[] = []
  const add = (task: number) =>
    slots.add(async () => {
      started.push(task)
      await null
      if (task === 2) void add(6)
    })
  await Promise.all([0, 1, 2, 3, 4, 5].map(add))
  await add(7)
  expect(started).toEqual([0, 1, 2, 3, 4, 5, 6, 7])
})
