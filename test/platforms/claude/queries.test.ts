import { expect, it } from 'vitest'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { direct, model } from './direct.ts'

const run = (name, { client }, argument) => claude.queries[name].run(client, argument)

it('shows every version of an agent, over several pages', async () => {
  const world = await direct()
  const { id } = await world.create('agent', { model })
  for (let count = 0; count < 120; count++) await world.call('POST', `/v1/agents/${id}`, { system: `No. ${count}` })
  expect(new Set((await run('agent-versions', world, id)).map(({ version }) => version)).size).toBe(121)
  await expect(run('agent-versions', world)).rejects.toThrow("needs an agent's id")
  await expect(run('agent-versions', world, 'agent_gone')).rejects.toThrow('there is no agent with the id')
})

it('shows the runs of one deployment, or of all', async () => {
  const world = await direct()
  const spec = await world.deployable()
  const [one, other] = [await world.create('deployment', spec), await world.create('deployment', spec)]
  const runs = [world.sandbox.claude.fire(one.id), world.sandbox.claude.failRun(other.id)]
  expect(await run('deployment-runs', world, one.id)).toEqual([runs[0]])
  expect(await run('deployment-runs', world)).toEqual(runs.toReversed())
})

it('shows all files, or one', async () => {
  const world = await direct()
  const files = ['a', 'b'].map(world.sandbox.claude.addFile)
  expect(await run('files', world)).toEqual(files.toReversed())
  expect(await run('files', world, files[0].id)).toEqual(files[0])
})

it('shows the prebuilt skills', async () => {
  const skills = await run('prebuilt-skills', await direct())
  expect(skills.map(({ id }) => id).sort()).toEqual(['docx', 'pdf', 'pptx', 'xlsx'])
})
