import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { agent, appliedProject, RANDOM, VAULT } from '../cli/project.ts'
import { deployment, environment } from '../support/declarations.ts'
import { STRANGER } from './rig.ts'

const examples = [
  ...readFileSync('docs/incidents.md', 'utf8').matchAll(/^\$ driftwarden (.+)\n([^$]*?)(?=^\$ |^```)/gm),
]

const withoutIdsAndTimes = (text: string) => text.replace(/_01\w+/g, '_ID').replace(/\d{4}-[\dT:-]+Z/g, 'TIME')

it('runs each command of the manual, which prints what the manual shows', async () => {
  const nightly = deployment('nightly', { agent: { ref: 'support' } })
  const project = await appliedProject([agent(), environment('box'), nightly, ...VAULT, RANDOM])
  const { claude } = project.sandbox
  await project.tamper(STRANGER)
  await claude.sessions.start({ agent: claude.all('agents')[0].id, vault_ids: [claude.all('vaults')[0].id] })

  expect(examples).toHaveLength(5)
  for (const [, command, shown] of examples) {
    const { code, stdout } = await project.run(...command.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', '')))
    expect(code, command).toBe(0)
    const lines = withoutIdsAndTimes(shown)
      .split('\n')
      .filter((line) => line.trim() !== '…')
    expect(withoutIdsAndTimes(stdout).split('\n')).toEqual(expect.arrayContaining(lines))
  }
  expect(claude.sessions.running()).toEqual([])
})
