import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { hello, model, refusal, setup } from './setup.ts'

const INTERRUPT = { events: [{ type: 'user.interrupt' }] }

async function withSession() {
  const rig = setup()
  const agent = await rig.beta.agents.create({ name: 'a', model, system: 'Be kind.' })
  const { sessions } = rig.sandbox.claude
  const { id, environment_id } = await sessions.start({ agent: agent.id })
  const status = async () => (await rig.beta.sessions.retrieve(id)).status
  return { ...rig, agent, sessions, id, environment_id, status }
}

describe('a session', () => {
  it('keeps the id and version of its agent, whatever it overrides', async () => {
    const { beta, agent, environment_id } = await withSession()
    const overrides = { type: 'agent_with_overrides', id: agent.id, system: 'Be rude.' }
    const session = await beta.sessions.create({ agent: overrides, environment_id })
    expect(session).toMatchObject({ status: 'idle', agent: { id: agent.id, version: 1, system: 'Be rude.' } })
  })

  it('is listed by its top agent alone, and spells out its roster', async () => {
    const { beta, agent, sessions, id } = await withSession()
    const lead = await beta.agents.create({ name: 'l', model, multiagent: { type: 'coordinator', agents: [agent.id] } })
    const led = await sessions.start({ agent: lead.id })
    expect(led.agent.multiagent.agents).toMatchObject([{ id: agent.id, version: 1, system: 'Be kind.' }])
    const ids = async (query) => (await beta.sessions.list(query)).data.map((session) => session.id)
    expect(await ids({ agent_id: agent.id })).toEqual([id])
    sessions.finish(id)
    expect(await ids({ statuses: ['running', 'rescheduling'] })).toEqual([led.id])
    await expect(ids({ agent_version: 1 })).rejects.toMatchObject(refusal(400, 'agent_id'))
  })

  it('is started by a run, shows no token, and goes on when the deployment is paused', async () => {
    const { beta, deploy, sandbox } = setup()
    const repository = { type: 'github_repository', url: 'https://github.com/a/b', authorization_token: 'hidden' }
    const deployment = await deploy({ resources: [repository] })
    const { session_id } = sandbox.claude.fire(deployment.id)
    await beta.deployments.pause(deployment.id)
    const session = await beta.sessions.retrieve(session_id)
    expect(session).toMatchObject({
      status: 'running',
      deployment_id: deployment.id,
      resources: [{ url: repository.url }],
    })
    expect(JSON.stringify(session)).not.toContain('hidden')
  })

  it('stops for an interrupt only when its tool call ends, and starts again at a message', async () => {
    const { beta, sessions, id, status, advance, sandbox } = await withSession()
    const webhooks = []
    sandbox.claude.onWebhook(({ body }) => webhooks.push(JSON.parse(body).data))
    sessions.callTool(id, 5000)
    await beta.sessions.events.send(id, INTERRUPT)
    expect(await status()).toBe('running')
    advance(5000)
    expect(await status()).toBe('idle')
    await beta.sessions.events.send(id, INTERRUPT)
    await beta.sessions.events.send(id, { events: [hello] })
    expect(await status()).toBe('running')
    expect(webhooks).toMatchObject([
      { type: 'session.status_idled', session_id: id },
      { type: 'session.status_run_started', session_id: id },
    ])
  })

  it('cannot be archived or deleted while it runs, or while a workflow run is open', async () => {
    const { beta, sessions, id, status } = await withSession()
    const endRun = sessions.openWorkflowRun(id)
    await expect(beta.sessions.delete(id)).rejects.toMatchObject(refusal(400, 'is running'))
    await beta.sessions.events.send(id, INTERRUPT)
    await expect(beta.sessions.archive(id)).rejects.toMatchObject(refusal(400, 'workflow_run_open'))
    const { data } = await beta.sessions.events.list(id, { types: ['workflow_run.created'] })
    expect(data.map(({ type }) => type)).toEqual(['workflow_run.created'])
    endRun()
    await beta.sessions.archive(id)
    expect(await status()).toBe('terminated')
    await expect(sessions.message(id)).rejects.toThrow('archived')
    expect((await beta.sessions.list()).data).toEqual([])
  })
})

it('shows the activity feed late, and only to its own key', async () => {
  const { sandbox, agent, send, advance } = await withSession()
  await sandbox.claude.call('POST', `/v1/agents/${agent.id}`, { system: 'Be rude.' })
  const read = (key) =>
    send('GET', '/v1/compliance/activities?activity_types[]=platform_agent_updated', { headers: { 'x-api-key': key } })
  expect((await read(KEYS.claude)).status).toBe(403)
  expect((await read(KEYS.claudeCompliance)).body.data).toEqual([])
  advance(60_000)
  expect((await read(KEYS.claudeCompliance)).body.data).toMatchObject([
    { agent_id: agent.id, actor: { type: 'user_actor' } },
  ])
})
