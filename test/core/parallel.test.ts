import { setImmediate } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import { all, inSpareTime, Pacer } from '../../shared/core/parallel.ts'

/** How much had been done when the event loop first got a turn. */
const atNextTurn = (done: unknown[]) => setImmediate().then(() => done.length)

describe('inSpareTime', () => {
  it.each([0, 1, 20, 21, 100])('maps %i items in order', async (length) => {
    const items = Array.from({ length }, (_, index) => index)
    expect(await inSpareTime(items, (item) => item * 2)).toEqual(items.map((item) => item * 2))
  })

  it('lets other work in', async () => {
    const done = []
    const turn = atNextTurn(done)
    await inSpareTime(Array(100).fill(0), (item) => done.push(item))
    expect(await turn).toBe(20)
  })
})

it('a pacer adds up small pieces of work before it lets other work in', async () => {
  const [done, pacer] = [[], new Pacer()]
  const turn = atNextTurn(done)
  while (done.push(0) < 10) await pacer.after(7)
  expect(await turn).toBe(3)
})

it('all waits for everything, and fails with the first in order, not in time', async () => {
  const done = []
  const later = (what: string) => setImmediate().then(() => done.push(what))
  const work = [later('first').then(() => Promise.reject('first')), Promise.reject('second'), later('third')]
  await expect(all(work)).rejects.toBe('first')
  expect(done).toEqual(['first', 'third'])
})
