import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { createServer, request } from 'node:http'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { SILENT } from '../../cli/terminal/logger.ts'
import { HOUR } from '../../shared/core/duration.ts'
import { Secret } from '../../shared/core/secret.ts'
import { sharedStateOf } from '../../shared/core/shared-state.ts'
import { loadKey } from '../../shared/ledger/fingerprint.ts'
import { startService } from '../../shared/wiring/local/serve.ts'
import { sharedRuntime } from '../../shared/wiring/local/shared-runtime.ts'
import { agent, appliedProject, configFor, createProject, RANDOM, VAULT } from '../cli/project.ts'
import { runtimeContract } from '../runtime/contract.ts'
import { setValue } from '../runtime/store-contract.ts'
import { useSharedServers } from './shared-project.ts'

const { servers, newPlace } = useSharedServers()
const DECLARED = [agent(), ...VAULT, RANDOM]
const runtimeOn = ({ config, env }) => sharedRuntime(sharedStateOf(config), { env })

async function sharedProject(more = {}) {
  const place = await newPlace()
  const project = await createProject(DECLARED, { ...place.config, ...more })
  Object.assign(project.env, place.env)
  return { place, project }
}

/** Puts a server in front of the bucket that takes one header and drops it, as those without the feature do. */
async function ignoring(header = '') {
  const server = createServer((incoming, outgoing) => {
    // With no signature, which covers that header, the request goes in as the one that anyone may make.
    const { [header]: _ignored, authorization: _signature, ...headers } = incoming.headers
    const sent = request(servers.s3.url + incoming.url, { method: incoming.method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    )
    incoming.pipe(sent)
  }).listen(0, '127.0.0.1')
  await new Promise((listening) => server.once('listening', listening))
  vi.stubEnv('AWS_ENDPOINT_URL_S3', `http://127.0.0.1:${server.address().port}`)
  const close = () => server.close().closeAllConnections()
  onTestFinished(() => {
    vi.stubEnv('AWS_ENDPOINT_URL_S3', undefined)
    close()
  })
  return { close }
}

describe('a runtime on SeaweedFS and Vault', () => {
  runtimeContract(async () => {
    const runtime = runtimeOn(await newPlace())
    return { runtime, received: async () => runtime.queue.take() }
  })

  it('lets one of eight racing writers win', async () => {
    const place = await newPlace()
    const buckets = Array.from({ length: 8 }, () => runtimeOn(place).bucket)
    let etag = null
    for (let round = 0; round < 3; round++) {
      const results = await Promise.all(buckets.map((bucket) => bucket.put('key', Buffer.from(randomUUID()), etag)))
      const winners = results.filter((result) => result !== 'conflict')
      expect(winners).toHaveLength(1)
      etag = winners[0].etag
    }
  })

  it('gives two first runs one key, though the second has looked before the first has written', async () => {
    const place = await newPlace()
    const [first, second] = [runtimeOn(place).secrets, runtimeOn(place).secrets]
    const key = { location: 'internal/key', version: 'one' }
    await first.stage(key.location, key.version, new Secret('the first key'))
    vi.spyOn(second, 'read').mockResolvedValueOnce(undefined)
    expect((await loadKey(second, key)).reveal()).toBe('the first key')
  })

  it('logs in again once its token has been revoked', async () => {
    const { secrets } = runtimeOn(await newPlace())
    await setValue(secrets, 'internal/key', 'text')
    await servers.vault.call('PUT', 'sys/leases/revoke-prefix/auth/approle/login', { sync: true })
    await expect(secrets.read('internal/key')).rejects.toThrow('403')
    expect((await secrets.read('internal/key')).reveal()).toBe('text')
  })
})

describe('a project with state:', () => {
  it('heals, rotates and alerts from runs that keep nothing in their folder', async () => {
    const { place, project } = await sharedProject({ policy: { mode: 'auto' } })
    expect(await project.run('apply', '--yes')).toMatchObject({ code: 0, stderr: '' })
    const first = project.delivered()
    await project.tamper()
    expect(await project.run('scan')).toMatchObject({ code: 0, stderr: '' })
    expect(project.sandbox.claude.all('agents')).toMatchObject([{ system: agent().spec.system }])
    expect(project.events()).toContainEqual(expect.objectContaining({ type: 'driftwarden.finding.opened' }))

    expect((await project.run('rotate', 'tracker-token', '--yes')).code).toBe(0)
    expect(project.delivered()).not.toBe(first)
    expect(await place.stored('tracker-token')).toBe(project.delivered())
    expect((await project.run('doctor')).stdout).toMatch(/honours conditional writes.*can be read.*All is well/s)
    expect(existsSync(join(project.dir, '.driftwarden'))).toBe(false)
    expect(await servers.s3.keysUnder(place.config.state)).toContain('ledger/targets/prod.json')
  })

  it('makes each resource once when two jobs apply together', async () => {
    const { project } = await sharedProject()
    await Promise.all([project.run('apply', '--yes'), project.run('apply', '--yes')])
    for (const kind of ['agents', 'vaults', 'credentials']) expect(project.sandbox.claude.all(kind)).toHaveLength(1)
    expect((await project.run('scan')).code).toBe(0)
  })

  it.each(['If-Match', 'If-None-Match'])('is refused on a bucket that ignores %s', async (header) => {
    const { place, project } = await sharedProject()
    await ignoring(header.toLowerCase())
    const refusal = expect.stringContaining(`${place.config.state} ignores ${header}`)
    expect(await project.run('apply', '--yes')).toMatchObject({ code: 1, stderr: refusal })
    expect(await project.run('serve', '--port', '0')).toMatchObject({ code: 1, stderr: refusal })
    expect(await project.run('doctor')).toMatchObject({ code: 1, stdout: refusal })
    expect(project.sandbox.claude.all('agents')).toEqual([])
  })

  it('does not take a missing bucket for an empty ledger', async () => {
    const { project } = await sharedProject({ state: 's3://misspelt/prod' })
    expect(await project.run('plan')).toMatchObject({ code: 1, stderr: expect.stringContaining('s3://misspelt/prod') })
  })

  it('will not start afresh beside a local ledger, and takes that along with migrate', async () => {
    const project = await appliedProject(DECLARED)
    const [place, value] = [await newPlace(), project.delivered()]
    Object.assign(project.env, place.env)
    await project.configure({ ...configFor(project.url), ...place.config })
    expect((await project.run('scan')).stderr).toContain('run `driftwarden migrate`')
    expect(await project.json('migrate')).toMatchObject({ code: 0, state: place.config.state, bindings: 3 })

    await project.configure(configFor(project.url))
    expect((await project.run('scan')).stderr).toContain(`add \`state: ${place.config.state}\``)

    await project.configure({ ...configFor(project.url), ...place.config })
    await rm(join(project.dir, '.driftwarden'), { recursive: true })
    expect(await project.json('scan')).toMatchObject({ code: 0, findings: [] })
    expect([project.delivered(), await place.stored('tracker-token')]).toEqual([value, value])
  })
})

describe('serve with state:', () => {
  async function serve({ dir, env }) {
    const service = await startService({ dir, env, port: 0, intervalMs: HOUR, log: SILENT })
    onTestFinished(service.stop)
    await service.idle()
    return service
  }

  it('leaves a target to the replica that has just scanned it', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
    onTestFinished(() => void vi.useRealTimers())
    const { project } = await sharedProject()
    const service = await serve(project)
    const lastScan = async () => (await project.json('status')).targets[0].lastScan.startedAt
    const tick = async (minutesLater: number) => {
      vi.spyOn(Date, 'now').mockReturnValueOnce(Date.now() + minutesLater * 60_000)
      vi.advanceTimersByTime(HOUR)
      await service.idle()
      return lastScan()
    }
    onTestFinished(() => void vi.restoreAllMocks())
    const first = await lastScan()
    expect(await tick(20)).toBe(first)
    expect(await tick(40)).not.toBe(first)
  })

  it('is alive and not ready while the bucket is out of reach, and tells a stranger no more', async () => {
    const { project } = await sharedProject()
    const { close } = await ignoring()
    const { url } = await serve(project)
    close()
    const reply = await fetch(`${url}/readyz`)
    expect([reply.status, await reply.json()]).toEqual([503, { status: 'unavailable' }])
    expect((await fetch(`${url}/healthz`)).status).toBe(200)
  })
})
