import { expect, it } from 'vitest'
import { emptyPage } from '../../shared/ledger/page.ts'
import { salvage } from '../../shared/ledger/salvage.ts'
import { encode } from '../../shared/ledger/stored-json.ts'

const binding = (id: string) => ({ bundle: 'default', mode: 'auto', id, spent: ['a', 'b'] })
const bindings = { one: binding('1'), 'with "}], in it\\': binding('2'), three: binding('3') }
const page = { ...emptyPage(), bindings, pauses: [{ actor: 'a', at: 'now' }], spent: ['x'] }

it('gives whole entries only, wherever a page is cut, and never fewer for a later cut', () => {
  const body = encode(page)
  const counts = Array.from({ length: body.length + 1 }, (_, length) => {
    const found = salvage(body.subarray(0, length)).bindings ?? {}
    for (const [address, entry] of Object.entries(found)) expect(entry).toEqual(bindings[address])
    return Object.keys(found).length
  })
  expect(counts).toEqual(counts.toSorted())
  expect(new Set(counts)).toEqual(new Set([0, 1, 2, 3]))
})

it('leaves out the entries and sections that have the wrong shape', () => {
  const spoilt = { ...page, bindings: { ...bindings, one: { id: 1 } }, pauses: [7, ...page.pauses], intents: 'x' }
  const { one: _one, ...sound } = bindings
  expect(salvage(encode(spoilt))).toEqual({ ...page, bindings: sound, intents: undefined })
})

it('passes over what follows a whole page', () => {
  expect(salvage(Buffer.concat([encode(page), Buffer.from('\0\0,]}')]))).toEqual(page)
})
