import { execFile, spawnSync } from 'node:child_process'
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import { afterEach, beforeEach, describe, expect, it } from 'vitest'
import { FolderBucket } from '../../shared/runtime/local/bucket.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'

let dir: string
beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'driftwarden-disk-'))
})
afterEach(() => rm(dir, { recursive: true }))

/** A user namespace lets any user mount a file system that only that process sees. Some systems forbid them. */
const onTinyDisk = (folder: string, ...command: string[]) => [
  '--user',
  '--map-root-user',
  '--mount',
  'sh',
  '-c',
  'mount -t tmpfs -o size=256k tmpfs "$0" && exec "$@"',
  folder,
  ...command,
]
const canMount = spawnSync('unshare', onTinyDisk(tmpdir(), 'true')).status === 0

it.skipIf(!canMount).each([
  ['full', 'ENOSPC'],
  ['read-only', 'EROFS'],
])('on a real disk that is %s, says what was not saved, loses nothing and leaves nothing', async (fault, code) => {
  const entryPoints = [join(import.meta.dirname, 'disk-worker.ts')]
  const { outputFiles } = await build({ entryPoints, bundle: true, write: false, platform: 'node', format: 'esm' })
  const running = promisify(execFile)(
    'unshare',
    onTinyDisk(dir, process.execPath, '--input-type=module', '-', dir, fault),
  )
  running.child.stdin.end(outputFiles[0].text)
  const unsaved = (path: string) =>
    expect.stringMatching(
      `^UserError: .*${path} was not saved, because the disk is ${fault} \\(${code}\\).*is intact.*again`,
    )
  expect(JSON.parse((await running).stdout)).toEqual({
    failures: [unsaved('.driftwarden.*'), unsaved('ledger/service.json'), unsaved('default/key.json')],
    kept: ['old', 'canary-old'],
    litter: [],
    again: { etag: expect.any(String) },
    ignored: '*\n',
  })
})

it.each([
  ['EDQUOT', 'was not saved, because the disk quota is used up'],
  ['EACCES', 'was not saved, because this user may not write there'],
  ['EIO', 'as the system said it'],
])('explains %s', async (code, message) => {
  const beforeWrite = () => Promise.reject(Object.assign(new Error('as the system said it'), { code }))
  await expect(new FolderBucket(dir, { beforeWrite }).put('a', Buffer.from('x'), null)).rejects.toThrow(message)
})

describe('the spare copy of a page', () => {
  const KEY = 'ledger/targets/prod.json'
  async function versionsOf(key: string) {
    const bodies = []
    for await (const { body } of localRuntime(dir).bucket.versions(key)) bodies.push(String(body))
    return bodies
  }

  it('has the last write, outlasts damage in place, and is no object', async () => {
    const { bucket } = localRuntime(dir)
    const { etag } = await bucket.put(KEY, Buffer.from('one'), null)
    await bucket.put(KEY, Buffer.from('two'), etag)
    await bucket.put(KEY, Buffer.from('refused'), etag)
    await bucket.put('leases/a.json', Buffer.from('x'), null)
    await writeFile(join(dir, '.driftwarden/bucket', KEY), '')
    expect([await versionsOf(KEY), await versionsOf('leases/a.json')]).toEqual([['two'], []])
    expect((await bucket.list('')).map(({ key }) => key)).toEqual(['leases/a.json', KEY])
  })

  it('fails no write when it cannot be made', async () => {
    await mkdir(join(dir, '.driftwarden/bucket/.spare', KEY), { recursive: true })
    expect(await localRuntime(dir).bucket.put(KEY, Buffer.from('one'), null)).toHaveProperty('etag')
    expect(await readdir(join(dir, '.driftwarden/bucket/.work'))).toEqual([])
  })
})
