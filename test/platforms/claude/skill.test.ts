import { describe, expect, it } from 'vitest'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { createWorld } from '../../support/world.ts'
import { describeKind } from '../kind-suite.ts'
import { label, oneOf, orNull, shape } from './arbitraries.ts'

const manifest = (body) => `---\nname: triage\ndescription: Sorts tickets\n---\n${body}\n`
const spec = { display_name: 'Triage', content: { dir: 'one' } }

async function prepare(world) {
  await world.write('declared/one/SKILL.md', manifest('One'))
  await world.write('declared/one/scripts/run.py', 'print(1)')
  await world.write('declared/two/SKILL.md', `\ufeff${manifest('Two').replaceAll('\n', '\r\n')}`)
}

function upload(sandbox, id) {
  const form = new FormData()
  form.append('files[]', new File([manifest('Theirs')], 'triage/SKILL.md'))
  return sandbox.claude.call('POST', `/v1/skills/${id}/versions`, form)
}

describeKind({
  platform: claude,
  kind: 'claude.skill',
  spec,
  prepare,
  exempt: { display_name: 'the API cannot change it; the one-change property covers a changed declaration' },
  tampers: [{ path: 'content', tamper: upload }],
  varied: ['display_name', 'content'],
  specs: shape({ content: oneOf({ dir: 'one' }, { dir: 'two' }) }, { display_name: orNull(label) }),
})

describe('an applied skill', () => {
  it('gets a new version when a file changes, and the agent that refers to it follows', async () => {
    const world = await createWorld()
    const skills = [{ type: 'custom', skill_id: { ref: 'triage' } }]
    await prepare(world)
    await world.declare([
      { kind: 'claude.skill', name: 'triage', spec },
      { kind: 'claude.agent', name: 'support', spec: { model: 'claude-opus-4-7', skills } },
    ])
    await world.apply()
    await world.write('declared/one/scripts/run.py', 'print(2)')
    await world.apply()

    const [skill, ...others] = world.sandbox.claude.all('skills')
    expect(others).toEqual([])
    expect(world.sandbox.claude.filesOf(skill.id)['triage/scripts/run.py']).toBe('print(2)')
    expect(world.sandbox.claude.all('agents')[0].skills[0].version).toBe(skill.latest_version_id)
    expect(await world.drift()).toEqual([])
  })
})
