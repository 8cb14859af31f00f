import { expect, it } from 'vitest'
import { inDependencyOrder, walkDependencies } from '../../shared/core/order.ts'

const LENGTH = 100_000

it.each([
  ['keeps the order of items with no dependencies', { a: '', b: '' }, 'ab', []],
  ['gives a shared dependency once, and first', { a: 'bc', b: 'd', c: 'd', d: '' }, 'dbca', []],
  ['cuts a cycle where it closes, and names only its items', { a: 'b', b: 'c', c: 'b' }, 'cba', ['bc']],
  ['takes an item that needs itself for a cycle', { a: 'a' }, 'a', ['a']],
  ['names one cycle for each item that it starts from', { a: 'ba', b: 'a', c: 'ac' }, 'bac', ['ab', 'c']],
])('%s', (_, edges, order, expected) => {
  const { ordered, cycles } = walkDependencies(Object.keys(edges), (item) => edges[item])
  expect(ordered.join('')).toBe(order)
  expect(cycles.map((cycle) => cycle.join(''))).toEqual(expected)
})

it('passes over a dependency that is undefined', () => {
  expect(inDependencyOrder([1], (item) => (item ? [undefined, 0] : []))).toEqual([0, 1])
})

it('orders a chain of 100,000', () => {
  const ordered = inDependencyOrder([LENGTH - 1], (item) => (item > 0 ? [item - 1] : []))
  expect(ordered).toHaveLength(LENGTH)
  expect(ordered.every((item, index) => item === index)).toBe(true)
})

it('finds a cycle of 100,000', () => {
  expect(walkDependencies([0], (item) => [(item + 1) % LENGTH]).cycles.map(({ length }) => length)).toEqual([LENGTH])
})
