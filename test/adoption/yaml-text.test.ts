import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { toYaml } from '../../shared/adoption/yaml-text.ts'
import { textIn } from '../../shared/declared/tree/disk.ts'
import { parseFile } from '../../shared/declared/tree/parse.ts'
import { awkwardText, dataOf } from './arbitraries.ts'

describe('generated YAML', () => {
  it.each([false, true])('reads back from a file as exactly the data that it was made from (flow: %s)', (flow) => {
    const property = fc.property(dataOf(awkwardText), (data) => {
      const { documents, errors } = parseFile(textIn(Buffer.from(toYaml({ data }, { flow }))))
      expect(errors).toEqual([])
      expect(JSON.stringify(documents[0].value)).toBe(JSON.stringify({ data }))
    })
    fc.assert(property, { seed: 1, numRuns: 400 })
  })

  it('keeps small things on one line, and writes prose as a block', () => {
    expect(toYaml({ id: { ref: 'team' }, hosts: ['a.example', 'no'], system: 'One.\n\nTwo.\n' })).toBe(
      'id: { ref: team }\nhosts: [ a.example, "no" ]\nsystem: |\n  One.\n\n  Two.\n',
    )
  })

  it('spells out characters that a reader of the file would not see', () => {
    expect(toYaml({ text: 'a\u202eb\x1b[2J\x9b' })).toBe('text: "a\\u202eb\\u001b[2J\\u009b"\n')
  })
})
