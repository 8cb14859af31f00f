import { expect, it } from 'vitest'
import { Table, TableIndex } from '../../shared/core/table.ts'
import { Random } from '../simulation/random.ts'

const KEYS = Array.from({ length: 40 }, (_, index) => `key-${index}`)
const BY_COLOUR = new TableIndex(({ colour }) => colour)
const sorted = (entries) => [...entries].sort()

it.each([1, 2, 3, 4, 5])('agrees with a Map through changes and copies, with seed %i', (seed) => {
  const random = new Random(seed)
  const pairs = [{ table: new Table(), map: new Map() }]
  for (let step = 0; step < 400; step++) {
    const { table, map } = random.pick(pairs.slice(-3))
    const [key, value] = [random.pick(KEYS), { colour: random.pick(['red', 'green', undefined]) }]
    if (random.chance(0.2)) pairs.push({ table: table.copy(), map: new Map(map) })
    else if (random.chance(0.3)) for (const one of [table, map]) one.delete(key)
    else for (const one of [table, map]) one.set(key, value)
    expect([table.get(key), table.size]).toEqual([map.get(key), map.size])
  }
  for (const { table, map } of pairs) {
    const other = random.pick(pairs)
    const differing = KEYS.filter((key) => JSON.stringify(map.get(key)) !== JSON.stringify(other.map.get(key)))
    expect(sorted(table)).toEqual(sorted(map))
    expect(Table.ofLayers(table.layers).size).toBe(map.size)
    expect(sorted(table.changedSince(other.table))).toEqual(sorted(differing))
    expect(sorted(BY_COLOUR.find(table, 'red'))).toEqual(sorted(map).filter(([, { colour }]) => colour === 'red'))
    expect(sorted(BY_COLOUR.terms(table))).toEqual(
      sorted(new Set([...map.values()].flatMap(({ colour }) => colour ?? []))),
    )
  }
})

it('has few layers however it grew, and shares them while nothing changes', () => {
  let table = new Table()
  for (let index = 0; index < 5000; index++) table = table.copy().set(`key-${index}`, { index })
  expect(table.layers.length).toBeLessThanOrEqual(13)
  const same = table.copy().set('key-7', { index: 8 }).set('key-7', { index: 7 })
  expect(same.layers.every((layer, at) => layer === table.layers[at])).toBe(true)
})
