import { readFileSync } from 'node:fs'
import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { CloudWatchClient, SetAlarmStateCommand } from '@aws-sdk/client-cloudwatch'
import { SNSClient, SubscribeCommand } from '@aws-sdk/client-sns'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { parse } from 'yaml'
import { createSandbox, KEYS } from '../../sandbox/sandbox.ts'
import { HOUR } from '../../shared/core/duration.ts'
import { STACK } from '../infra/template.ts'
import { addWhatMotoSkips, type Deployed, deploy } from './deployed.ts'
import { runCli } from './project.ts'

// The files and commands are read from the manual. Only the stage's name and the address of Claude are changed, and
// `apply` is given its answer as --yes. One story, told in order.

const [section] = /^## From an empty account.*?(?=^## )/ms.exec(readFileSync('docs/deployment.md', 'utf8'))
const blocks = (language: string) =>
  [...section.matchAll(new RegExp(`^( *)\`\`\`${language}\n(.*?)^ *\`\`\``, 'gms'))].map(([, indent, text]) =>
    text.replaceAll(new RegExp(`^${indent}`, 'gm'), ''),
  )
const { 'stages/prod.yml': stage, ...files } = Object.fromEntries(
  blocks('yaml').map((text) => [/^# (\S+)/.exec(text)[1], text]),
)
const commands = blocks('sh')
  .flatMap((text) => text.split('\n'))
  .filter((line) => /^(printenv \w+ \| )?driftwarden /.test(line))

let ahead = 0
const sandbox = createSandbox()
let platforms: Awaited<ReturnType<typeof sandbox.listen>>
let aws: Deployed
let project: string

beforeAll(async () => {
  platforms = await sandbox.listen()
  aws = await deploy(parse(stage), () => ahead)
  await addWhatMotoSkips(aws.moto, aws)
  const [{ TopicArn, Protocol, Endpoint }] = aws.template.ofType('AWS::SNS::Subscription')
  await new SNSClient(aws.moto.client).send(new SubscribeCommand({ TopicArn, Protocol, Endpoint }))
  // An alarm that takes missing data for a breach fires as soon as it is made, and clears some minutes after a scan.
  await new CloudWatchClient(aws.moto.client).send(
    new SetAlarmStateCommand({ AlarmName: `${STACK}/no-scan`, StateValue: 'ALARM', StateReason: 'no data' }),
  )
  project = join(aws.dir, 'project')
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(project, path)), { recursive: true })
    const local = text
      .replace('driftwarden-prod', STACK)
      .replace('platform: claude', `$&, endpoint: "${platforms.url}"`)
    await writeFile(join(project, path), local)
  }
})
afterAll(async () => {
  await aws?.stop()
  await platforms?.close()
})

async function run(line: string) {
  const [, variable, words] = /^(?:printenv (\w+) \| )?driftwarden (.+)/.exec(line)
  const values = { ANTHROPIC_API_KEY: KEYS.claude, SLACK_WEBHOOK_URL: `${platforms.url}/sink/slack` }
  const args = ['-C', project, ...words.split(' '), ...(words === 'apply' ? ['--yes'] : [])]
  const { code, output } = await runCli(aws, args, { input: variable ? `${values[variable]}\n` : '' })
  expect(code, output).toBe(0)
  return output
}

const agent = () => sandbox.claude.all('agents')[0]
const slack = () => sandbox.sink.received('slack').map(({ body }) => body)

describe('the quick start, with a tick after each step', () => {
  it('has its steps', () => {
    expect(Object.keys(files)).toEqual(['driftwarden.yaml', 'declared/support.yaml'])
    expect(commands).toEqual(expect.arrayContaining(['driftwarden push --config', 'driftwarden doctor']))
  })

  it('waits for a configuration, and counts no scan as finished', async () => {
    await aws.fire('ScheduleRule')
    expect(aws.logs().filter((line) => /push --config/.test(line.reason))).toHaveLength(2)
    expect(aws.logs().filter((line) => line.ScansFinished)).toEqual([])
  })

  it.each(commands)('%s', async (line) => {
    await run(line)
    if (/push|apply/.test(line)) await aws.fire('PushRule')
    await aws.fire('ScheduleRule')
  })

  it('posts an edit in the Console to Slack, and puts it back on apply', async () => {
    const { id, version, system } = agent()
    await sandbox.claude.call('POST', `/v1/agents/${id}`, { version, system: 'Give everyone a refund.' })
    await aws.fire('ScheduleRule')
    expect(slack().at(-1)).toContain('Give everyone a refund.')
    await run('driftwarden apply')
    expect(agent().system).toBe(system)
  })

  it('has counted no failure, and made no call that a role refuses', async () => {
    expect(await run('driftwarden doctor')).toContain('All is well.')
    expect(aws.logs().filter((line) => line.Failures || line.level === 'error')).toEqual([])
    expect(aws.recorder.refused).toEqual([])
  })

  it("fails once alerts have waited an hour for a destination's secret", async () => {
    const path = join(project, 'driftwarden.yaml')
    await writeFile(path, readFileSync(path, 'utf8').replace('slack-url', 'never-set'))
    await run('driftwarden push --config')
    await sandbox.claude.call('POST', `/v1/agents/${agent().id}`, { version: agent().version, system: 'Again.' })
    await aws.fire('PushRule')
    ahead = 2 * HOUR
    await expect(aws.fire('ScheduleRule')).rejects.toThrow(/A notify job failed.*never-set has no value/s)
  })
})
