import { expect, test } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { clientOf, model, refusal, setup } from './setup.ts'

test('lists page newest first, filter, and keep their place across a write', async () => {
  const { memoryStores } = setup().beta
  const stores = []
  for (let n = 0; n < 25; n++) stores.push(await memoryStores.create({ name: `s${n}` }))
  await memoryStores.archive(stores[0].id)
  const first = await memoryStores.list()
  await memoryStores.delete(stores[24].id)
  const second = await first.getNextPage()
  expect([...first.data, ...second.data]).toEqual(stores.slice(1).reverse())
  expect([first.data.length, second.next_page]).toEqual([20, null])
  const oldest = await memoryStores.list({ include_archived: true, 'created_at[lte]': stores[1].created_at })
  expect(oldest.data.map(({ name }) => name)).toEqual(['s1', 's0'])
  await expect(memoryStores.list({ limit: 101 })).rejects.toMatchObject(refusal(400, 'limit'))
})

test('a key sees its own workspace alone, and wrong keys and betas are refused', async () => {
  const { beta, sandbox, send } = setup()
  const vaultsOf = (apiKey) => clientOf({ apiKey, fetch: sandbox.fetch }).beta.vaults
  const { id } = await beta.vaults.create({ display_name: 'v' })
  await expect(vaultsOf(KEYS.claudeOtherWorkspace).retrieve(id)).rejects.toMatchObject(refusal(404))
  await expect(vaultsOf('wrong').list()).rejects.toMatchObject({ status: 401, type: 'authentication_error' })
  await expect(beta.memoryStores.list({ betas: ['managed-agents-2026-04-01'] })).rejects.toMatchObject(refusal(400))
  const { body } = await send('GET', '/v1/agents', {
    token: KEYS.claude,
    headers: { 'anthropic-version': '2026-10-21' },
  })
  expect(body.error.message).toContain('anthropic-beta')
})

test('each reply has a request id of its own, and names the owner of a key that was accepted', async () => {
  const { beta, sandbox } = setup()
  const { response, request_id } = await beta.vaults.list().withResponse()
  expect(Object.fromEntries(response.headers)).toMatchObject({
    'anthropic-organization-id': 'org_sandbox',
    'anthropic-workspace-id': sandbox.claude.workspaceId,
  })
  const error = await clientOf({ apiKey: 'wrong', fetch: sandbox.fetch })
    .beta.vaults.list()
    .catch((thrown) => thrown)
  expect(error.headers.has('anthropic-workspace-id')).toBe(false)
  expect(error.error.request_id).toBe(error.requestID)
  expect(new Set([request_id, error.requestID, null]).size).toBe(3)
})

test('a resource is seeded under a given id, and an agent or a skill at a given version', async () => {
  const { beta, sandbox } = setup()
  const { seed } = sandbox.claude
  const files = { 'triage/SKILL.md': '---\nname: triage\ndescription: Sorts\n---\n' }
  await seed('/v1/skills', { display_name: 'Triage', files }, { id: 'skill_theirs', version: '1759178010641129' })
  const skills = [{ type: 'custom', skill_id: 'skill_theirs', version: '1759178010641129' }]
  await seed('/v1/agents', { name: 'a', model, skills }, { id: 'agent_theirs', version: 3 })
  await seed('/v1/vaults', { display_name: 'v' }, { id: 'vlt_theirs' })

  expect(await beta.skills.retrieve('skill_theirs')).toMatchObject({ latest_version_id: '1759178010641129' })
  expect(await beta.agents.retrieve('agent_theirs', { version: 2 })).toMatchObject({ version: 2, skills })
  expect(await beta.agents.update('agent_theirs', { version: 3, system: 'New' })).toMatchObject({ version: 4 })
  await expect(seed('/v1/vaults', { display_name: 'w' }, { id: 'vlt_theirs' })).rejects.toThrow('exists already')
  await expect(seed('/v1/vaults', {}, { id: 'vlt_refused' })).rejects.toThrow('400')
  await beta.vaults.create({ display_name: 'own' })
  expect(sandbox.claude.all('vaults').map(({ id }) => id)).toEqual(['vlt_theirs', expect.stringMatching(/^vlt_010/)])
})

test('webhooks are signed, and silent for vault updates, no-ops and all of a manual run but its session', async () => {
  const { beta, deploy, sandbox } = setup()
  const events = []
  sandbox.claude.onWebhook(({ body, headers }) => {
    events.push(beta.webhooks.unwrap(body, { headers, key: KEYS.claudeWebhook }).data)
  })
  const vault = await beta.vaults.create({ display_name: 'v' })
  await beta.vaults.update(vault.id, { display_name: 'w' })
  const { id } = await deploy()
  await beta.deployments.update(id, { name: 'd' })
  await beta.deployments.run(id)
  sandbox.claude.pauseWithError(id, 'unknown_error')
  expect(events.map(({ type }) => type)).toEqual([
    ...['vault.created', 'agent.created', 'environment.created', 'deployment.created'],
    ...['session.status_run_started', 'deployment_run.started', 'deployment_run.failed', 'deployment.paused'],
  ])
  expect(events.at(-1).deployment_id).toBe(id)
})

test('with quotas, the 301st create in a minute waits for the next', async () => {
  const { advance, beta } = setup({ quotas: true })
  const create = () => beta.vaults.create({ display_name: 'v' })
  for (let n = 0; n < 300; n++) await create()
  advance(15_000)
  const error = await create().catch((thrown) => thrown)
  expect([error.status, error.headers.get('retry-after')]).toEqual([429, '45'])
  advance(45_000)
  expect((await create()).type).toBe('vault')
})
