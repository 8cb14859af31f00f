import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { createSandbox, KEYS } from '../../sandbox/sandbox.ts'
import { STACK } from '../infra/template.ts'
import { deploy } from './deployed.ts'
import { DECLARED, runCli } from './project.ts'

it('moves a local project into a stack, which carries on without a write to any platform', {
  timeout: 180_000,
}, async () => {
  const sandbox = createSandbox()
  const { url, close } = await sandbox.listen()
  onTestFinished(close)
  const aws = await deploy({}, () => 0)
  onTestFinished(aws.stop)

  const project = join(aws.dir, 'project')
  await mkdir(join(project, 'declared'), { recursive: true })
  await writeFile(join(project, 'declared/main.yaml'), DECLARED)
  await writeFile(
    join(project, 'driftwarden.yaml'),
    `targets:
  prod: { platform: claude, endpoint: "${url}", token: { secret: claude-key } }
  fleet: { platform: halos, endpoint: "${url}", token: { secret: halos-key } }`,
  )
  async function cli(command: string, { exits = 0, ...options } = {}) {
    const { code, output } = await runCli(aws, ['-C', project, ...command.split(' ')], options)
    expect(code, output).toBe(exits)
    return output
  }

  const secrets = { 'claude-key': KEYS.claude, 'halos-key': KEYS.halosToken, supplied: 'the-first-value' }
  for (const [name, input] of Object.entries(secrets)) await cli(`secret set ${name}`, { input })
  await cli('apply --yes', { env: { HALO_SESSION: KEYS.halosSession } })
  await cli('secret set supplied', { input: 'the-second-value' })
  expect(aws.recorder.calls).toEqual([])

  const before = sandbox.requests.length
  await cli(`migrate --stack ${STACK}`)
  await aws.fire('PushRule')
  await aws.fire('ScheduleRule')

  expect(new Set(sandbox.requests.slice(before).map(({ method }) => method))).toEqual(new Set(['GET']))
  expect(aws.recorder.refused).toEqual([])
  await cli(`status --stack ${STACK}`)
  const stored = async (name: string) => (await aws.runtime.secrets.read(`bundles/default/${name}`))?.reveal()
  expect(sandbox.halos.accepts(await stored('dashboard'))).toBe(true)
  expect(await stored('supplied')).toBe('the-second-value')

  await cli(`rollback supplied --stack ${STACK}`)
  expect(await stored('supplied')).toBe('the-first-value')
  expect(await cli('apply --yes', { exits: 1 })).toContain(`moved to the stack ${STACK}`)
})
