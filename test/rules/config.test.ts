import { expect, it } from 'vitest'
import { readProject } from '../../shared/declared/working-tree.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { createWorld } from '../support/world.ts'

async function refusalOf(rule: string, files = {}, save = (text: string) => text) {
  const world = await createWorld()
  await world.write('driftwarden.yaml', save(`targets: {}\nrules:\n  mine:\n    ${rule}\n`))
  for (const [path, text] of Object.entries<string>(files)) await world.write(path, text)
  return readProject(world.dir, catalog).then(
    () => 'accepted',
    (error) => error.message,
  )
}

it.each([
  ['plain', 'require: name == = 1', '4:22'],
  ['in double quotes', 'require: "name == \\"a\\" && )"', '4:32'],
  ['in single quotes', "require: 'name == ''a'' && )'", '4:32'],
  ['in braces', '{ severity: low, require: "nmae == 1" }', '4:32'],
  ['as a block', 'require: | # name\n      declared &&\n        nmae == 1', '6:9'],
  ['folded', 'require: >-\n      declared &&\n\n      declared && nmae', '7:19'],
  ['cut short', 'require: name ==', '4:21'],
])('a faulty rule written %s is refused with its line and column', async (_how, rule, place) => {
  const start = new RegExp(`^driftwarden.yaml:${place}: rules.mine.require: this is not valid CEL: `)
  expect(await refusalOf(rule)).toMatch(start)
  expect(await refusalOf(rule, {}, (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`)).toMatch(start)
})

it.each([
  ["require: name.matches('(?=a)')", /:4:27: .*not a pattern in RE2's syntax/],
  ['require: name.matches(1)', /string\.matches\(int\)/],
  ["require: hots(name) == ''", /:4:14: .*hots/],
  ['require: size(name)', /gives a value of type int/],
  ['require: { file: rule.cel }', /:4: .*at its character 13$/],
  [`require: "${'('.repeat(2000)}true${')'.repeat(2000)}"`, /not valid CEL: .*maxDepth/],
  ['{ require: declared, kinds: [claude.agnet] }', /there is no kind claude.agnet here: did you mean claude.agent/],
  ['requires: declared', /did you mean require/],
  ['require: true', /^accepted$/],
])('%.60s is told its cause', async (rule, cause) => {
  expect(await refusalOf(rule, { 'rule.cel': 'declared && nmae' })).toMatch(cause)
})
