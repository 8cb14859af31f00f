import { describe, expect, it } from 'vitest'
import { slackMessage } from '../../shared/alerts/slack-message.ts'
import { readInvestigation } from '../../shared/ledger/investigation.ts'
import { AUTO, agent, at, MODEL, tamper } from '../support/declarations.ts'
import { DECLARED, incidentWorld, STRANGER, WORKER } from './rig.ts'

const opened = (world) =>
  world.events().filter(({ type, data }) => /opened|changed/.test(type) && data.severity === 'high')

describe('a high alert about an agent', () => {
  it('counts the sessions on that version, and is not sent again when there are more', async () => {
    const world = await incidentWorld(DECLARED, { http: { url: 'https://drift.example.com/' } })
    await world.start()
    await world.widen()
    await world.start()
    await world.start()
    await world.scan()
    await world.start()
    const requests = world.sandbox.requests.length
    await world.scan()
    expect(opened(world)).toMatchObject([
      {
        link: 'https://drift.example.com/resource?address=prod%2Fclaude.agent%2Fworker',
        data: {
          message: expect.stringContaining(
            `2 sessions ran on version 2 so far: run \`driftwarden investigate ${WORKER}\`.`,
          ),
        },
      },
    ])
    expect(world.sandbox.requests.slice(requests).filter(({ path }) => path.includes('sessions'))).toEqual([])
    const [text, link] = slackMessage(opened(world)).blocks
    expect(text.text.text).toContain('2 sessions ran')
    expect(link.elements[0].text).toBe(`<${opened(world)[0].link}|Open in Driftwarden>`)
  })

  it('counts them for a version that came and went between two scans', async () => {
    const world = await incidentWorld()
    await world.widen()
    await world.start()
    await tamper(world, 'agent', 'worker', { tools: [], mcp_servers: [] })
    await world.scan()
    expect(opened(world)[0].data.message).toContain('1 session ran on version 2')
  })

  it('counts them for an undeclared agent that breaks a rule', async () => {
    const rules = { none: { kinds: ['claude.agent'], require: 'size(spec.mcp_servers) == 0', message: 'No servers.' } }
    const world = await incidentWorld([agent('worker')], { rules })
    const { id } = await world.claude.call('POST', '/v1/agents', { name: 'rogue', model: MODEL, ...STRANGER })
    await world.start('rogue')
    await world.scan()
    expect(opened(world)).toMatchObject([
      { subject: at('agent', id), data: { message: expect.stringContaining('1 session ran on version 1') } },
    ])
  })

  it('is sent though sessions cannot be read, and then gives no count', async () => {
    const world = await incidentWorld()
    await world.widen()
    world.sandbox.fault({ path: '/v1/sessions', status: 500 })
    await world.scan()
    expect(opened(world)[0].data.message).toContain('The sessions on version 2 were not counted')
  })

  it('looks into only ten agents when many change at once', async () => {
    const names = Array.from({ length: 12 }, (_, index) => `a${index}`)
    const world = await incidentWorld(names.map((name) => agent(name)))
    for (const name of names) await world.widen(name)
    await world.scan()
    expect(opened(world).filter(({ data }) => data.message.includes('were not counted'))).toHaveLength(2)
  })

  it('leaves an investigation that is made again after the heal', async () => {
    const world = await incidentWorld(DECLARED, AUTO)
    await world.widen()
    await world.scan()
    const { versions } = await readInvestigation(world.runtime.bucket, WORKER)
    expect(versions.map(({ ours }) => ours)).toEqual([true, false, true])
  })
})

it('reads no session for a change that is not high', async () => {
  const world = await incidentWorld()
  await tamper(world, 'agent', 'worker', { description: 'Edited.' })
  await world.scan()
  expect(world.sandbox.requests.filter(({ path }) => path.includes('sessions'))).toEqual([])
})
