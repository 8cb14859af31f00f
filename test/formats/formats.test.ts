import { readdirSync } from 'node:fs'
import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { FORMAT } from '../../shared/core/format.ts'
import { Secret } from '../../shared/core/secret.ts'
import { published } from '../../shared/declared/published.ts'
import { setSecret } from '../../shared/usecases/commands/change-secret.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { listSecrets } from '../../shared/usecases/queries/list-secrets.ts'
import { outputs } from '../../shared/usecases/queries/outputs.ts'
import { status } from '../../shared/usecases/queries/status.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { FIXTURES, openFixture } from './project.ts'

const formats = readdirSync(FIXTURES).filter((name) => /^\d+$/.test(name))

async function open(format: string) {
  const dir = await mkdtemp(join(tmpdir(), 'driftwarden-format-'))
  onTestFinished(() => rm(dir, { recursive: true }))
  await cp(join(FIXTURES, 'project'), dir, { recursive: true })
  await cp(join(FIXTURES, format), join(dir, '.driftwarden'), { recursive: true })
  return { dir, ...(await openFixture(dir)) }
}

it('has a fixture of every format', () => {
  expect(formats.map(Number).sort()).toEqual(Array.from({ length: FORMAT }, (_, index) => index + 1))
})

describe.each(formats)('a .driftwarden/ of format %s', (format) => {
  it('keeps its bindings, findings, controls and history', async () => {
    const { engine } = await open(format)
    const { resources } = await outputs(engine())
    expect(resources.map(({ id }) => id)).toEqual(Array(5).fill(expect.any(String)))
    const { findings, targets } = await status(engine())
    expect(findings).toMatchObject([{ address: 'prod/claude.agent/support', changes: [{ live: 'Tampered.' }] }])
    expect(targets).toMatchObject([{ lastScan: { readable: true } }, { pause: { actor: 'fixture' } }])
    const actions = (await history(engine(), { limit: 100 })).events.map(({ data }) => data.action)
    expect(actions).toEqual(expect.arrayContaining(['create', 'revoke', 'silence', 'pause']))
  })

  it('keeps its secrets, their generations and what is barred', async () => {
    const { engine, runtime } = await open(format)
    const secrets = Object.fromEntries((await listSecrets(engine())).map((secret) => [secret.name, secret]))
    expect(secrets).toMatchObject({
      supplied: { generation: 2, consumers: [{ behind: false }] },
      dashboard: { generation: 2, overlapping: 1 },
    })
    expect((await runtime.secrets.read('bundles/default/supplied')).reveal()).toBe('dummy-supplied-value')
    await expect(setSecret(engine(), { name: 'supplied' }, new Secret('dummy-leaked-value'))).rejects.toThrow('barred')
  })

  it('sends the alert that was waiting', async () => {
    const { engine, sandbox } = await open(format)
    await runJob(engine(), { type: 'notify', scope: '*', trace: 'test' })
    expect(sandbox.sink.received('ops').map(({ body }) => JSON.parse(body).type)).toEqual([
      'driftwarden.finding.opened',
    ])
  })

  it('keeps the last good revision, and what was pushed', async () => {
    const { dir, engine, runtime } = await open(format)
    await writeFile(join(dir, 'declared/main.yaml'), 'kind: [')
    expect((await engine().declared.load()).resources.size).toBe(5)
    const pushed = published({ bucket: runtime.bucket, catalog })
    const { resources, broken } = await pushed.load()
    expect([resources.size, broken.size]).toEqual([5, 0])
    const files = await pushed.folder('default', resources.get('prod/claude.skill/notes').folder.hash)
    expect(files.map(({ path }) => path)).toEqual(['SKILL.md'])
  })
})

it.each(['ledger/targets/prod.json', 'ledger/bundles/default.json', 'ledger/service.json'])(
  'refuses a newer format of %s, untouched',
  async (key) => {
    const { dir, engine } = await open(String(FORMAT))
    const path = join(dir, '.driftwarden/bucket', key)
    const newer = (await readFile(path, 'utf8')).replace(`"format":${FORMAT}`, `"format":${FORMAT + 1}`)
    await writeFile(path, newer)
    await expect(scanNow(engine())).rejects.toThrow('upgrade Driftwarden')
    expect(await readFile(path, 'utf8')).toBe(newer)
  },
)
