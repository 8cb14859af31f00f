import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { parse, stringify } from 'yaml'
import { rewrite } from '../../../shared/platforms/pistra/yaml-edit.ts'
import { parseYaml } from '../../../shared/platforms/pistra/yaml-text.ts'

function edited(text: string, edit: (document: ReturnType<typeof parse>) => unknown): string {
  const wanted = JSON.parse(JSON.stringify(parse(text, { merge: true }) ?? {}))
  edit(wanted)
  const result = rewrite(parseYaml(text), wanted)
  expect(parse(result, { merge: true })).toEqual(wanted)
  return result
}

describe('rewriting a document', () => {
  it('changes nothing but the value, however the rest is spelt', () => {
    const text = `# Shared by two teams

budgets:
  # Finance owns this
  - name: theirs
    mode: 0755
    account: 123456789012345678901234
    version: 1.10
    enabled: no
    tags: [ a, 'b' ]

  - name: ours # keep
    limit: 10 # dollars
`
    expect(edited(text, ({ budgets }) => Object.assign(budgets[1], { limit: 20 }))).toBe(text.replace(': 10', ': 20'))
  })

  it('quotes new text that an older YAML reader would take for something else', () => {
    const value = { country: 'no', at: '1:30', count: '1_000', id: '012', day: '2027-01-01', '<<': 'x' }
    expect(parse(rewrite(parseYaml(''), value), { version: '1.1' })).toEqual(value)
  })

  it('keeps the comments of a document that has nothing else, and of one that is emptied', () => {
    expect(edited('# Ours\n', (document) => Object.assign(document, { max_body_bytes: 1 }))).toContain('# Ours')
    expect(edited('# Ours\n\nmax_body_bytes: 1\n', (document) => delete document.max_body_bytes)).toContain('# Ours')
  })

  it('keeps the comment that heads a document when its first entry is removed', () => {
    const text = '# Shared by two teams\nmax_body_bytes: 1\npublic_url: x\n'
    expect(edited(text, (document) => delete document.max_body_bytes)).toContain('# Shared by two teams')
  })

  const ANCHORED = `budgets:
  - &ours
    name: ours
    window: &window { days: 30 }
  - name: theirs
    window: *window
  - <<: *ours
    name: merged
`

  it("leaves another writer's aliases meaning what they meant", () => {
    edited(ANCHORED, ({ budgets }) => Object.assign(budgets[0].window, { days: 1 }))
    edited(ANCHORED, ({ budgets }) => budgets.shift())
    edited(ANCHORED, ({ budgets }) => budgets.reverse())
    edited(ANCHORED, ({ budgets }) => delete budgets[2].window)
    expect(edited(ANCHORED, ({ budgets }) => budgets.push({ name: 'new' }))).toContain(ANCHORED)
  })

  it('gives exactly the wanted data, from any document', () => {
    const key = fc.constantFrom('a', 'b', 'name', '__proto__', '1', 'null', '', 'x: y')
    const text = fc.oneof(fc.string(), fc.constantFrom('no', '1.10', 'two\nlines\n', ' # ', '~', 'a, b', '\n'))
    const { map } = fc.letrec((tie) => ({
      map: fc.dictionary(key, tie('value'), { maxKeys: 4 }),
      value: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(text, fc.integer(), fc.boolean(), fc.constantFrom(null, 0.5, 1e21)),
        fc.array(tie('value'), { maxLength: 3 }),
        tie('map'),
      ),
    }))
    const property = fc.property(map, map, fc.boolean(), (before, after, asJson) => {
      const result = rewrite(parseYaml(asJson ? JSON.stringify(before) : stringify(before)), after)
      expect(parse(result)).toEqual(after)
    })
    fc.assert(property, { seed: 1, numRuns: 400 })
  })
})
