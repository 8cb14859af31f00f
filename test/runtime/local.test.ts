import { execFile } from 'node:child_process'
import { mkdir, mkdtemp, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import { afterEach, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest'
import { digest } from '../../shared/core/data.ts'
import { Secret } from '../../shared/core/secret.ts'
import { MemoryQueue } from '../../shared/runtime/local/queue.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'
import { runtimeContract } from './contract.ts'

let project: string
beforeEach(async () => {
  project = await mkdtemp(join(tmpdir(), 'driftwarden-'))
})
afterEach(() => rm(project, { recursive: true }))

/** Bundled once, since tsx would take most of each process's time. */
let worker: string
beforeAll(async () => {
  const entryPoints = [join(import.meta.dirname, 'local-worker.ts')]
  worker = (await build({ entryPoints, bundle: true, write: false, platform: 'node', format: 'esm' })).outputFiles[0]
    .text
})

async function countInAnotherProcess(times: number) {
  const running = promisify(execFile)(process.execPath, ['--input-type=module', '-', project, String(times)])
  running.child.stdin.end(worker)
  return (await running).stdout
}

describe('the local runtime keeps the contract', () => {
  runtimeContract(async () => {
    const runtime = localRuntime(project)
    return { runtime, received: async () => runtime.queue.take() }
  })
})

describe('the state folder', () => {
  it('is made by the first write, and then hides itself from git', async () => {
    const { bucket, secrets } = localRuntime(project)
    await Promise.all([bucket.get('a'), bucket.list(''), secrets.sweep(['internal/key']), secrets.export()])
    expect(await readdir(project)).toEqual([])
    await secrets.stage('internal/key', 'v1', new Secret('value'))
    expect(await readFile(join(project, '.driftwarden/.gitignore'), 'utf8')).toBe('*\n')
  })

  it('holds every key and location, however it is spelt', async () => {
    const { bucket, secrets } = localRuntime(project)
    await bucket.put('../../escaped', Buffer.from('x'), null)
    await secrets.stage('../../escaped', 'v1', new Secret('x'))
    expect(await readdir(project)).toEqual(['.driftwarden'])
    expect(await bucket.list('')).toMatchObject([{ key: '../../escaped' }])
  })
})

describe('the folder bucket', () => {
  it('loses no write between processes', async () => {
    await Promise.all([1, 2, 3].map(() => countInAnotherProcess(40)))
    expect(await readFile(join(project, '.driftwarden/bucket/counter'), 'utf8')).toBe('120')
  })

  it('lets one writer through, of many that find the lock of a killed one', async () => {
    const work = join(project, '.driftwarden/bucket/.work')
    const lock = join(work, `${digest('counter')}.lock`)
    await mkdir(lock, { recursive: true })
    await writeFile(join(lock, 'draft-of-the-dead'), 'half')

    const write = (n: number) => localRuntime(project).bucket.put('counter', Buffer.from(String(n)), null)
    const results = await Promise.all([0, 1, 2, 3, 4].map(write))
    expect(results.filter((result) => result !== 'conflict')).toHaveLength(1)
    const winner = results.findIndex((result) => result !== 'conflict')
    expect(await readFile(join(project, '.driftwarden/bucket/counter'), 'utf8')).toBe(String(winner))
    expect(await readdir(work)).toEqual([])
  })

  it('notices an edit made by hand', async () => {
    const { bucket } = localRuntime(project)
    const written = await bucket.put('a.json', Buffer.from('{}'), null)
    await writeFile(join(project, '.driftwarden/bucket/a.json'), '{ }')
    expect(await bucket.get('a.json', written === 'conflict' ? '' : written.etag)).toMatchObject({
      body: Buffer.from('{ }'),
    })
  })
})

describe('the folder secret store', () => {
  const location = 'bundles/default/token'

  it.skipIf(process.platform === 'win32')('is closed to all but its owner', async () => {
    await localRuntime(project).secrets.stage(location, 'v1', new Secret('value'))
    const root = join(project, '.driftwarden/secrets')
    const paths = ['', ...(await readdir(root, { recursive: true }))]
    expect(paths).toContain('bundles/default/token.json')
    for (const path of paths) expect((await stat(join(root, path))).mode & 0o077, path).toBe(0)
  })

  it('refuses another value for a version', async () => {
    const { secrets } = localRuntime(project)
    await secrets.stage(location, 'v1', new Secret('one'))
    await expect(secrets.stage(location, 'v1', new Secret('two'))).rejects.toThrow('another value')
  })

  it('exports every location and version', async () => {
    const { secrets } = localRuntime(project)
    await Promise.all(['v1', 'v2', 'v3'].map((id) => secrets.stage(location, id, new Secret(`value ${id}`))))
    await secrets.promote(location, 'v2')
    await secrets.stage('team/API_KEY', 'v1', new Secret('pending'))

    const exported = (await secrets.export()).map(({ versions, ...rest }) => ({
      ...rest,
      values: versions.map(({ value }) => value.reveal()).sort(),
    }))
    expect(exported).toEqual([
      { location, current: 'v2', values: ['value v1', 'value v2', 'value v3'] },
      { location: 'team/API_KEY', current: undefined, values: ['pending'] },
    ])
  })

  it('names a damaged file without quoting or replacing it', async () => {
    const { secrets } = localRuntime(project)
    await secrets.stage(location, 'v1', new Secret('one'))
    await writeFile(secrets.describe(location), 'canary-value')
    await expect(secrets.stage(location, 'v2', new Secret('two'))).rejects.toThrow(
      /^(?!.*canary).*token\.json is damaged/,
    )
    expect(await readFile(secrets.describe(location), 'utf8')).toBe('canary-value')
  })
})

describe('the process identity', () => {
  it('knows that a process here has ended, but not one with that pid in another container', async () => {
    const id = await countInAnotherProcess(0)
    const { hasEnded } = localRuntime(project).process
    expect(hasEnded(id)).toBe(true)
    expect(hasEnded(id.replace(/^\w+/, 'another'))).toBe(false)
  })
})

describe('the memory queue', () => {
  const scan = { type: 'scan', scope: 'prod' } as const

  it('merges jobs for the same work, keeping the one that is harder to skip', async () => {
    const queue = new MemoryQueue()
    const late = { ...scan, requestedAt: '2026-01-02T00:00:00.000Z', trace: 'late' }
    const narrow = { ...scan, only: { kind: 'claude.agent', id: 'a' }, trace: 'narrow' }
    await queue.send([{ ...scan, requestedAt: '2026-01-01T00:00:00.000Z', trace: 'early' }, narrow, late])
    expect(queue.take()).toEqual([late, narrow])
    await queue.send([late, { ...scan, trace: 'always' }, late])
    expect(queue.take()).toEqual([{ ...scan, trace: 'always' }])
  })

  it('tells a listener of each send until it stops listening', async () => {
    const queue = new MemoryQueue()
    const listener = vi.fn()
    const stop = queue.onSend(listener)
    await queue.send([{ ...scan, trace: 't' }])
    await queue.send([])
    stop()
    await queue.send([{ ...scan, trace: 't' }])
    expect(listener).toHaveBeenCalledTimes(1)
  })
})
