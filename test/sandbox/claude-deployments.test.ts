import { expect, test } from 'vitest'
import { HOUR, hello, refusal, setup } from './setup.ts'

const cron = (expression, timezone = 'UTC') => ({ schedule: { type: 'cron', expression, timezone } })

test('an environment keeps omitted networking, and refuses a new type or unreachable packages', async () => {
  const { environments } = setup().beta
  const cloud = (config) => ({ config: { type: 'cloud', ...config } })
  const { id } = await environments.create({
    name: 'e',
    ...cloud({ networking: { type: 'limited', allowed_hosts: ['A.com'] } }),
  })
  const { config } = await environments.update(id, cloud({ networking: { type: 'limited', allow_mcp_servers: true } }))
  expect(config).toMatchObject({
    networking: { allowed_hosts: ['A.com'], allow_package_managers: false },
    packages: { go: [] },
  })
  await expect(environments.update(id, cloud({ packages: { pip: ['x'] } }))).rejects.toMatchObject(
    refusal(400, 'allow_package'),
  )
  await expect(environments.update(id, { config: { type: 'self_hosted' } })).rejects.toMatchObject({
    errorCode: 'invalid_config_type_change',
  })
})

test('a deployment stays on its agent version until the bare id is sent again', async () => {
  const { beta, deploy } = setup()
  const { id, agent } = await deploy()
  await beta.agents.update(agent.id, { system: 'new' })
  expect((await beta.deployments.update(id, { name: 'n' })).agent.version).toBe(1)
  expect((await beta.deployments.update(id, { agent: agent.id })).agent.version).toBe(2)
})

test('a repository token survives other updates, and is lost when resources are sent without it', async () => {
  const { beta, deploy, sandbox } = setup()
  const repo = { type: 'github_repository', url: 'https://github.com/acme/app' }
  const { id, resources } = await deploy({ resources: [{ ...repo, authorization_token: 't' }] })
  expect(resources).toEqual([{ ...repo, checkout: null, mount_path: '/workspace/app' }])
  await beta.deployments.update(id, { name: 'n' })
  expect(sandbox.claude.secretsOf(id)).toEqual({ [repo.url]: 't' })
  await beta.deployments.update(id, { resources: [repo] })
  expect(sandbox.claude.secretsOf(id)).toEqual({})
})

test.each([
  [cron('@daily'), 'five'],
  [cron('0 0 L * *'), 'five'],
  [cron('0 0 9 * * *'), 'five'],
  [cron('61 * * * *'), 'not a valid'],
  [cron('0 9 * * *', 'Mars/Olympus'), 'not a valid'],
  [{ vault_ids: ['vlt_x'] }, 'not found'],
  [{ resources: [{ type: 'file', file_id: 'file_x' }] }, 'not found'],
  [{ initial_events: [{ ...hello, type: 'system.message' }, hello] }, 'must come last'],
])('a deployment with %j is refused', async (params, why) => {
  await expect(setup().deploy(params)).rejects.toMatchObject(refusal(400, why))
})

test('upcoming runs follow the clock and the timezone', async () => {
  const { advance, beta, deploy } = setup()
  const { id, schedule } = await deploy(cron('0 9 * * 1-5', 'Europe/Paris'))
  expect(schedule.upcoming_runs_at[0]).toBe('2027-01-04T08:00:00.000Z')
  advance(9 * HOUR)
  expect((await beta.deployments.retrieve(id)).schedule.upcoming_runs_at[0]).toBe('2027-01-05T08:00:00.000Z')
})

test('a deployment holds its environment until archiving the agent archives it too', async () => {
  const { beta, deploy } = setup()
  const { id, agent, environment_id } = await deploy()
  await beta.deployments.pause(id)
  await expect(beta.environments.delete(environment_id)).rejects.toMatchObject(refusal(409, id))
  await beta.agents.archive(agent.id)
  expect(await beta.deployments.retrieve(id)).toMatchObject({ status: 'active', archived_at: expect.any(String) })
  expect(await beta.environments.delete(environment_id)).toMatchObject({ type: 'environment_deleted' })
})

test('an archived environment pauses a deployment at its next fire, while a passing failure does not', async () => {
  const { beta, deploy, sandbox } = setup()
  const { id, environment_id } = await deploy()
  await beta.deployments.run(id)
  sandbox.claude.failRun(id)
  await beta.environments.archive(environment_id)
  expect((await beta.deployments.retrieve(id)).status).toBe('active')
  sandbox.claude.fire(id)
  expect((await beta.deployments.retrieve(id)).paused_reason.error.type).toBe('environment_archived_error')
  expect((await beta.deploymentRuns.list({ deployment_id: id, has_error: true })).data).toHaveLength(2)
  expect(await beta.deployments.unpause(id)).toMatchObject({ status: 'active', paused_reason: null })
})

test('files are listed by id, and cannot be downloaded', async () => {
  const { beta, sandbox } = setup()
  sandbox.claude.addFile('other.txt')
  const { id } = await beta.files.upload({ file: new File(['abc'], 'a.txt') })
  expect((await beta.files.list({ ids: [id, 'file_x'] })).data).toMatchObject([{ filename: 'a.txt', size_bytes: 3 }])
  await expect(beta.files.download(id)).rejects.toMatchObject({ errorCode: 'file_not_downloadable' })
})
