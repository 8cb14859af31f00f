import { APIConnectionError, APIConnectionTimeoutError } from '@anthropic-ai/sdk'
import { expect, onTestFinished, test } from 'vitest'
import { clientOf, refusal, setup, skillFiles } from './setup.ts'

const vault = { display_name: 'v' }

test('the log holds what clients sent, and nothing done behind their back', async () => {
  const { beta, sandbox } = setup()
  await beta.vaults.create(vault)
  await sandbox.claude.call('POST', '/v1/vaults', vault)
  sandbox.recording = false
  await beta.skills.create({ files: skillFiles('a') })
  expect(sandbox.requests).toEqual([{ method: 'POST', path: '/v1/vaults', query: {}, body: vault, status: 200 }])
  expect(sandbox.requestCount).toBe(2)
  await expect(sandbox.claude.call('GET', '/v1/vaults/x')).rejects.toThrow('404')
})

test('a fault skips, strikes as often as told, and can be removed', async () => {
  const { beta, sandbox } = setup()
  sandbox.fault({ method: 'GET', path: /vaults/g, skip: 1, times: 2, status: 529 })
  const remove = sandbox.fault({ path: '/v1/vaults', status: 500 })
  for (let n = 0; n < 5; n++) {
    if (n === 4) remove()
    await beta.vaults.list().catch(() => {})
  }
  expect(sandbox.requests.map(({ status }) => status)).toEqual([500, 529, 529, 500, 200])
})

test('a stale read undoes the latest write, cascade and all, for that read alone', async () => {
  const { beta, deploy, sandbox } = setup()
  const deployment = await deploy()
  await beta.agents.archive(deployment.agent.id)
  sandbox.fault({ stale: true, times: 1 })
  expect((await beta.deployments.list()).data).toEqual([deployment])
  expect((await beta.deployments.list()).data).toEqual([])

  sandbox.fault({ stale: true })
  const { id } = await beta.vaults.create(vault)
  await expect(beta.vaults.retrieve(id)).rejects.toMatchObject(refusal(404))
})

test('a maintenance page has status 200, and an echoing error quotes the body', async () => {
  const { beta, sandbox } = setup()
  sandbox.fault({ method: 'GET', maintenancePage: true })
  sandbox.fault({ when: ({ body }) => body?.display_name === 'quoted', echoBody: true })
  expect((await beta.vaults.list().asResponse()).headers.get('content-type')).toBe('text/html')
  await expect(beta.vaults.create({ display_name: 'quoted' })).rejects.toMatchObject(refusal(400, 'quoted'))
})

test.each(['in process', 'over a socket'])('uploads, drops and hangs work %s', async (how) => {
  const { sandbox } = setup()
  const { url, close } = await sandbox.listen()
  onTestFinished(close)
  const { beta } = clientOf(how === 'in process' ? { fetch: sandbox.fetch } : { baseURL: url })
  expect((await beta.skills.create({ files: skillFiles('a') })).display_name).toBe('a')

  for (const [drop, stored] of [
    ['before', 0],
    ['after', 1],
  ]) {
    sandbox.fault({ drop, times: 1 })
    await expect(beta.vaults.create(vault)).rejects.toThrow(APIConnectionError)
    expect(sandbox.claude.all('vaults')).toHaveLength(stored)
  }
  sandbox.fault({ hang: true })
  await expect(beta.vaults.list({}, { timeout: 20 })).rejects.toThrow(APIConnectionTimeoutError)
  sandbox.clearFaults()
  expect((await beta.vaults.list()).data).toHaveLength(1)
})

test('an abort cuts latency short, with its own reason', async () => {
  const { sandbox } = setup({ latencyMs: 3_600_000 })
  const call = sandbox.fetch('http://127.0.0.1:9/verify', { signal: AbortSignal.timeout(1) })
  await expect(call).rejects.toMatchObject({ name: 'TimeoutError' })
})

test('the sink keeps each delivery as sent', async () => {
  const { sandbox } = setup()
  const names = []
  sandbox.sink.onReceive(({ name }) => names.push(name))
  await sandbox.fetch(new Request('http://127.0.0.1:9/sink/ops', { method: 'POST', headers: { a: 'b' }, body: '{ }' }))
  expect(sandbox.sink.received('ops')).toMatchObject([{ headers: { a: 'b' }, body: '{ }' }])
  expect(names).toEqual(['ops'])
})
