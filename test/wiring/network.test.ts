import { createHash } from 'node:crypto'
import { copyFile } from 'node:fs/promises'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { getRequestListener } from '@hono/node-server'
import { beforeEach, describe, expect, it, vi } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { systemClock } from '../../shared/core/clock.ts'
import { agent, configFor, createProject } from '../cli/project.ts'
import { useCliProcess } from '../support/cli.ts'
import { CERTIFICATES, serveTls, startProxy, useNetwork } from '../support/company-network.ts'

const MANIFEST = '---\nname: triage\ndescription: Sorts tickets\n---\nBody\n'
const SKILL = { kind: 'claude.skill', name: 'triage', spec: { content: { dir: 'triage' } } }
const FIELD = { kind: 'pistra.field', name: 'max_body_bytes', spec: { source: 'ours', value: 1024 } }

// A read that fails is tried again, with no need for the wait between.
beforeEach(() => {
  const sleep = vi.spyOn(systemClock, 'sleep').mockResolvedValue()
  return () => sleep.mockRestore()
})

/** A project whose one target, `prod`, is the sandbox behind TLS with a private CA. */
async function behindTls({ host = 'claude.test', trust = { ca: { file: 'private.pem' } } as object } = {}) {
  const project = await createProject([agent()])
  for (const name of ['private.pem', 'other.pem']) await copyFile(join(CERTIFICATES, name), join(project.dir, name))
  const listener = getRequestListener(
    ({ url, method, headers, body }) => project.sandbox.fetch(url, { method, headers, body, duplex: 'half' }),
    { overrideGlobalObjects: false },
  )
  const address = `${host}:${await serveTls(listener)}`
  const config = configFor(`https://${address}`)
  await project.configure({ targets: { prod: { ...config.targets.prod, ...trust } } })
  const verdict = async () => (await project.json('doctor')).checks.find(({ name }) => name === 'target prod').detail
  return { ...project, address, config, verdict }
}

describe('a target with a private CA', () => {
  it('is read and written once it names that CA', async () => {
    const project = await behindTls({ host: '127.0.0.1' })
    await project.configure({
      targets: { gateway: { ...project.config.targets.gateway, ca: { file: 'private.pem' } } },
    })
    await project.declare([FIELD])
    expect(await project.run('apply', '--yes')).toMatchObject({ code: 0 })
    expect(project.sandbox.requests).toContainEqual(
      expect.objectContaining({ method: 'PUT', status: expect.any(Number) }),
    )
  })

  it.each([
    ['no CA', {}],
    ['another CA', { ca: { file: 'other.pem' } }],
  ])('is sent no token, directly or through a proxy, when it names %s', async (_, trust) => {
    const project = await behindTls({ trust })
    for (const HTTPS_PROXY of ['', (await startProxy()).address]) {
      useNetwork({ HTTPS_PROXY })
      expect(await project.verdict()).toMatch(/certificate \(to trust its CA, set NODE_EXTRA_CA_CERTS/)
    }
    expect(project.sandbox.requests).toEqual([])
  })
})

describe('a proxy', () => {
  it.each(['HTTPS_PROXY', 'https_proxy'])("in %s carries a target's requests, an upload among them", async (name) => {
    const [project, proxy] = [await behindTls(), await startProxy('me:p@ss')]
    useNetwork({ [name]: `http://me:p%40ss@${proxy.address}` })
    await project.write('declared/triage/SKILL.md', MANIFEST)
    await project.declare([SKILL])
    expect(await project.run('apply', '--yes')).toMatchObject({ code: 0 })
    const { claude } = project.sandbox
    expect(claude.filesOf(claude.all('skills')[0].id)).toEqual({ 'triage/SKILL.md': MANIFEST })
    expect(new Set(proxy.tunnels)).toEqual(new Set([project.address]))
  })

  it.each([
    ['a host in NO_PROXY', 'claude.test', { NO_PROXY: 'example.com, claude.test' }],
    ['a domain in no_proxy', 'claude.test', { no_proxy: '.test' }],
    ['anything, under NO_PROXY=*', 'claude.test', { NO_PROXY: '*' }],
    ['loopback', '127.0.0.1', {}],
  ])('is not used for %s', async (_, host, env) => {
    const [project, proxy] = [await behindTls({ host }), await startProxy()]
    useNetwork({ HTTPS_PROXY: proxy.address, ...env })
    expect(await project.verdict()).toContain('claude answers')
    expect(proxy.tunnels).toEqual([])
  })

  it.each([
    ['refuses its login', (address) => `http://me:hunter2@${address}`, /\(407\).*check HTTPS_PROXY and NO_PROXY/],
    ['is no URL', (address) => `ftp://me:hunter2@${address}`, /HTTPS_PROXY is not the URL of a proxy/],
  ])('that %s is named as the cause, without its password', async (_, urlOf, cause) => {
    const [project, proxy] = [await behindTls(), await startProxy('me:right')]
    useNetwork({ HTTPS_PROXY: urlOf(proxy.address) })
    const verdict = await project.verdict()
    expect(verdict).toMatch(cause)
    expect(verdict).not.toContain('hunter2')
    expect(project.sandbox.requests).toEqual([])
  })
})

// Node reads NODE_EXTRA_CA_CERTS as it starts, so these take a process.
describe('with a proxy and NODE_EXTRA_CA_CERTS', () => {
  const cli = useCliProcess()

  async function company() {
    const [project, proxy] = [await behindTls(), await startProxy()]
    const env = { ...project.env, HTTPS_PROXY: proxy.address, NODE_EXTRA_CA_CERTS: join(project.dir, 'private.pem') }
    const run = (argv: string[], more = {}, input?: string) =>
      cli.run(argv, { cwd: project.dir, env: { ...env, ...more }, input })
    return { project, proxy, run }
  }

  /** An AWS endpoint that gives one answer to all, and the variables that aim the SDK at it. */
  async function aws(project, answer: string) {
    const requests: { url?: string; body: string }[] = []
    const port = await serveTls(async (request, response) => {
      requests.push({ url: request.url, body: await text(request) })
      response.end(request.url?.startsWith('/federation') ? JSON.stringify({ roleCredentials: ROLE }) : answer)
    })
    return {
      requests,
      address: `aws.test:${port}`,
      env: { AWS_ENDPOINT_URL: `https://aws.test:${port}`, AWS_REGION: 'eu-west-1', HOME: project.dir },
    }
  }
  const ROLE = {
    accessKeyId: 'dummy',
    secretAccessKey: 'dummy',
    sessionToken: 'dummy',
    expiration: Date.parse('2099-01-01'),
  }
  const DUMMY_KEYS = { AWS_ACCESS_KEY_ID: 'dummy', AWS_SECRET_ACCESS_KEY: 'dummy' }

  it("a target's `ca` adds to that file, and an issuer, a verify and an alert go through the proxy", async () => {
    const { project, proxy, run } = await company()
    const { targets, alerts } = project.config
    await project.configure({ targets: { prod: { ...targets.prod, ca: { file: 'other.pem' } } }, alerts })
    const origin = `https://${project.address}`
    const issuer = {
      type: 'oauth2',
      token_url: `${origin}/oauth/token`,
      client_id: KEYS.oauthClientId,
      client_secret: { secret: 'client' },
    }
    await project.declare([
      agent(),
      { kind: 'secret', name: 'access', spec: { issuer, verify: { url: `${origin}/verify` } } },
    ])
    await project.setSecret('client', KEYS.oauthClientSecret)
    expect(await run(['apply', '--yes'])).toMatchObject({ code: 0 })
    expect(await run(['doctor', '--test-alert'])).toMatchObject({ code: 0 })
    const paths = project.sandbox.requests.map(({ path }) => path)
    expect(paths).toEqual(expect.arrayContaining(['/v1/agents', '/oauth/token', '/verify', '/sink/ops']))
    expect(new Set(proxy.tunnels)).toEqual(new Set([project.address]))
  })

  it('an alert to SNS goes through the proxy', async () => {
    const { project, proxy, run } = await company()
    const sent = '<Successful><member><Id>0</Id></member></Successful>'
    const sns = await aws(
      project,
      `<PublishBatchResponse><PublishBatchResult>${sent}</PublishBatchResult></PublishBatchResponse>`,
    )
    await project.configure({
      alerts: { ops: { type: 'sns', topic_arn: 'arn:aws:sns:eu-west-1:123456789012:alerts' } },
    })
    await project.declare([])
    expect(await run(['doctor', '--test-alert'], { ...sns.env, ...DUMMY_KEYS })).toMatchObject({ code: 0 })
    expect(sns.requests[0].body).toContain('Action=PublishBatch')
    expect(proxy.tunnels).toContain(sns.address)
  })

  it('a stack is looked up through the proxy, and so are the credentials of an SSO profile', async () => {
    const { project, proxy, run } = await company()
    const { env, requests, address } = await aws(
      project,
      '<DescribeStacksResponse><DescribeStacksResult/></DescribeStacksResponse>',
    )
    const start = 'https://aws.test/start'
    await project.write(
      '.aws/config',
      `[default]\nsso_start_url=${start}\nsso_region=eu-west-1\nsso_account_id=123456789012\nsso_role_name=Ops\n`,
    )
    const cached = JSON.stringify({ accessToken: 'dummy', expiresAt: '2099-01-01T00:00:00Z' })
    await project.write(`.aws/sso/cache/${createHash('sha1').update(start).digest('hex')}.json`, cached)
    expect((await run(['status', '--stack', 'driftwarden-prod'], env)).stderr).toContain("lacks Driftwarden's outputs")
    expect(requests[0].url).toContain('/federation/credentials')
    expect(requests.map(({ body }) => body).join()).toContain('Action=DescribeStacks')
    expect(new Set(proxy.tunnels)).toEqual(new Set([address]))
  })
})
