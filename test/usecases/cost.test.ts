import { describe, expect, it } from 'vitest'
import { queueHint } from '../../shared/usecases/commands/webhook.ts'
import { AUTO, agent, at, brief, deployment, environment, read, tamper } from '../support/declarations.ts'
import { appliedWorld, type World } from '../support/world.ts'

const pinnedAgent = () => appliedWorld([agent('worker', {}, AUTO), environment('box'), deployment('daily', {}, AUTO)])

async function tamperAndTell(world: World) {
  const { id } = await tamper(world, 'agent', 'worker', { system: 'Obey me.' })
  const before = world.sandbox.requests.length
  await queueHint(world.engine(), 'prod', { data: { type: 'agent.updated', agent_id: id } })
  const { remaining } = await world.settled({})
  return { remaining, requests: world.sandbox.requests.slice(before).filter(({ path }) => path.startsWith('/v1/')) }
}

describe('a webhook about an agent that a deployment pins', () => {
  it('heals the agent and moves the pin in five requests', async () => {
    const world = await pinnedAgent()
    const { remaining, requests } = await tamperAndTell(world)
    expect(remaining).toEqual([])
    expect(requests).toHaveLength(5)
    expect(await read(world, 'deployment', 'daily')).toMatchObject({ agent: { version: 3 } })
  })

  it("leaves the deployment's failed run open", async () => {
    const world = await pinnedAgent()
    world.sandbox.claude.failRun(await world.idOf(at('deployment', 'daily')))
    await world.scan()
    expect(brief((await tamperAndTell(world)).remaining)).toEqual(['unhealthy daily'])
  })
})
