import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { CreateTopicCommand, SNSClient } from '@aws-sdk/client-sns'
import { expect, it, onTestFinished } from 'vitest'
import { createSandbox } from '../../sandbox/sandbox.ts'
import { systemClock } from '../../shared/core/clock.ts'
import { Journal } from '../../shared/ledger/journal.ts'
import { Ledger } from '../../shared/ledger/ledger.ts'
import { STACK } from '../infra/template.ts'
import { deploy } from './deployed.ts'
import { CONFIG_SECRETS, runCli, TOPIC } from './project.ts'

const RESOLUTIONS = 20
const finding = (name: string, severity: string) =>
  ({ address: `prod/claude.agent/${name}`, bundle: null, type: 'changed', severity, message: '', changes: [] }) as never

it('an invocation that is sending resolutions to PagerDuty sends a new alert everywhere, ahead of the rest', async () => {
  const sandbox = createSandbox()
  const receivers = await sandbox.listen()
  const aws = await deploy({ alertTopics: TOPIC }, () => 0)
  onTestFinished(() => aws.stop().then(() => receivers.close()))
  await new SNSClient(aws.moto.client).send(new CreateTopicCommand({ Name: 'drift' }))
  const project = join(aws.dir, 'project')
  await mkdir(join(project, 'declared'), { recursive: true })
  const config = `
alerts:
  pager: { type: pagerduty, endpoint: "${receivers.url}/sink/pager", routing_key: { secret: ops-key } }
  ops: { type: webhook, url: "${receivers.url}/sink/ops", key: { secret: ops-key } }
  topic: { type: sns, topic_arn: "${TOPIC}" }`
  await writeFile(join(project, 'driftwarden.yaml'), config)
  for (const command of ['push --config', 'secret set ops-key']) {
    const args = ['-C', project, '--stack', STACK, ...command.split(' ')]
    expect(await runCli(aws, args, { input: CONFIG_SECRETS['ops-key'] })).toMatchObject({ code: 0 })
  }

  const ledger = new Ledger(aws.runtime.bucket, systemClock)
  const observe = (findings) =>
    ledger.update('targets/prod', (draft) => {
      new Journal({ clock: systemClock, actor: 'test', trace: 'test' }, 'targets/prod', draft).observe(
        findings,
        () => true,
      )
    })
  await observe(Array.from({ length: RESOLUTIONS }, (_, index) => finding(`mended-${index}`, 'low')))
  await aws.drain()
  await observe([])
  const paged = () => sandbox.sink.received('pager').map(({ body }) => JSON.parse(body).event_action)
  await aws.runtime.queue.send([{ type: 'notify', scope: '*', trace: 'test' }])
  const sending = aws.drain()
  await expect.poll(paged, { timeout: 30_000 }).toContain('resolve')

  await observe([finding('raised', 'high')])
  const isEverywhere = () =>
    [
      sandbox.sink.received('pager'),
      sandbox.sink.received('ops'),
      aws.recorder.calls.filter(({ action }) => action === 'sns:Publish'),
    ].every((requests) => requests.some(({ body }) => body.includes('raised')))
  await expect.poll(isEverywhere, { timeout: 30_000 }).toBe(true)
  expect(paged().filter((action) => action === 'resolve').length).toBeLessThan(RESOLUTIONS)
  await sending
  expect(paged().filter((action) => action === 'resolve')).toHaveLength(RESOLUTIONS)
  expect(aws.recorder.refused).toEqual([])
})
