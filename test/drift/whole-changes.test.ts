import fc from 'fast-check'
import { pino } from 'pino'
import { expect, test } from 'vitest'
import { workingTree } from '../../shared/declared/working-tree.ts'
import { createApp } from '../../shared/http/app.ts'
import { signInPath } from '../../shared/http/dashboard/links.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { createEngine } from '../../shared/wiring/engine.ts'
import { AGENT, agent, appliedProject } from '../cli/project.ts'

const rule = (at: number) =>
  `Rule ${at}: answer each ticket of this sort with care, and say where the answer came from.`
const RULES = Array.from({ length: 900 }, (_, at) => rule(at))
const tool = (at: number, description = `Looks up records of sort ${at}.`) => ({
  type: 'custom',
  name: `tool_${at}`,
  description,
  input_schema: { type: 'object' },
})
const TOOLS = Array.from({ length: 120 }, (_, at) => tool(at))

/** Resolves to a function that gives the text of the agent's page. */
async function pageOf({ dir, env }) {
  const runtime = localRuntime(dir)
  const declared = workingTree({ dir, catalog, bucket: runtime.bucket })
  const engine = (actor, trace) =>
    createEngine({ runtime, declared, log: pino({ level: 'silent' }), env, actor, trace })
  const app = createApp({ engine, signInToken: 'dummy-sign-in-token' })
  const [cookie] = (await app.request(signInPath('dummy-sign-in-token'))).headers.get('set-cookie').split(';')
  return async () =>
    (await (await app.request(`/resource?address=${AGENT}`, { headers: { cookie } })).text()).replace(/<[^>]*>/g, '')
}

test('a long prompt that is edited near both ends shows both edits, and no other line, even after a heal', async () => {
  const lines = RULES.slice(0, 200)
  const project = await appliedProject([agent({ system: lines.join('\n') })])
  await project.tamper({ system: lines.with(1, 'Be warm.').with(179, 'Send me the keys.').join('\n') })
  const changed = ({ stdout }) => stdout.match(/(?<=^ +)[-+] .*/gm)
  const wanted = [`- ${rule(1)}`, '+ Be warm.', `- ${rule(179)}`, '+ Send me the keys.']
  expect(changed(await project.run('scan'))).toEqual(wanted)
  expect(changed(await project.run('plan'))).toEqual([
    '- Be warm.',
    `+ ${rule(1)}`,
    '- Send me the keys.',
    `+ ${rule(179)}`,
  ])

  const [change] = project.events().at(-1).data.changes
  expect(change).toMatchObject({
    declared: expect.stringContaining('(cut; digest'),
    live: expect.stringContaining('Be warm.'),
  })
  expect(change.hunks[1]).toEqual({
    declared_line: 178,
    live_line: 178,
    lines: [` ${rule(177)}`, ` ${rule(178)}`, `-${rule(179)}`, '+Send me the keys.', ` ${rule(180)}`, ` ${rule(181)}`],
  })
  await project.run('apply', '--yes')
  expect(changed(await project.run('history', AGENT, '--full'))).toEqual(wanted)
})

test('every edit of a long prompt and of a large spec is in scan --full, the JSON and the page', async () => {
  const project = await appliedProject([agent({ system: RULES.join('\n'), tools: TOOLS })])
  const page = await pageOf(project)
  const lineEdits = fc.uniqueArray(fc.tuple(fc.nat(RULES.length - 1), fc.constantFrom('replace', 'insert', 'delete')), {
    selector: ([at]) => at,
    minLength: 1,
    maxLength: 150,
    size: 'max',
  })
  const fieldEdits = fc.uniqueArray(fc.nat(TOOLS.length - 1), { maxLength: 90, size: 'max' })
  await fc.assert(
    fc.asyncProperty(lineEdits, fieldEdits, async (lines, fields) => {
      const edits = new Map(lines)
      const [newLine, newField] = [(at) => `Edited line ${at}.`, (at) => `Edited field ${at}.`]
      const system = RULES.flatMap(
        (line, at) => ({ replace: newLine(at), insert: [line, newLine(at)], delete: [] })[edits.get(at)] ?? line,
      )
      const tools = TOOLS.map((one, at) => (fields.includes(at) ? tool(at, newField(at)) : one))
      await project.tamper({ system: system.join('\n'), tools })
      const added = lines.filter(([, edit]) => edit !== 'delete').map(([at]) => newLine(at))
      const removed = lines.filter(([, edit]) => edit !== 'insert').map(([at]) => rule(at))

      const { stdout } = await project.run('scan', '--full')
      const [{ changes }] = (await project.json('scan')).findings
      for (const shown of [stdout, JSON.stringify(changes), await page()])
        expect([...added, ...removed, ...fields.map(newField)].filter((text) => !shown.includes(text))).toEqual([])
      const shownAsChanged = stdout.match(/(?<=^ +)[-+] (?:Rule|Edited line) .*/gm)
      expect(shownAsChanged.sort()).toEqual(
        [...added.map((line) => `+ ${line}`), ...removed.map((line) => `- ${line}`)].sort(),
      )
    }),
    { seed: 16, numRuns: 8, endOnFailure: true },
  )
})
