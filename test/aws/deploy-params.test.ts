import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { parse } from 'yaml'
import { osls, packagedTemplate } from '../infra/package.ts'
import { awsEnvironment } from '../support/moto.ts'

const FILE = `\uFEFF# As an editor on Windows saves it\r
alarmEmail: file@example.com\r
subnets: subnet-1,subnet-2\r
federation: true\r
logDays: 90\r
kmsKey:\r
`

let template: Awaited<ReturnType<typeof packagedTemplate>>
beforeAll(async () => {
  template = await packagedTemplate({ alarmEmail: 'ops@example.com' }, FILE)
})

describe("a stage's file", () => {
  it('gives the parameters, unless --param does', () => {
    expect(template.Parameters).toMatchObject({
      AlarmEmail: { Default: 'ops@example.com' },
      Subnets: { Default: 'subnet-1,subnet-2' },
      KmsKey: { Default: '' },
    })
    expect(template.Resources.ScanLogGroup.Properties.RetentionInDays).toBe(90)
  })

  it.each([
    ['alarmEmial: ops@example.com', /stages\/test.yml: alarmEmial is not one of .*alarmEmail/],
    ['subnets: [a, b]', /stages\/test.yml: write subnets as text, with commas/],
    ['alarmEmail=ops@example.com', /stages\/test.yml: write one parameter on each line/],
  ])('is refused for %s', async (file, message) => {
    await expect(packagedTemplate({}, file)).rejects.toThrow(message)
  })
})

describe('a deploy', () => {
  const error = (code: string, message: string) =>
    `<ErrorResponse><Error><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`
  const members = (entries: [string, unknown][], tag: string) =>
    entries.map(([key, value]) => `<member><${tag}Key>${key}</${tag}Key><${tag}Value>${value}</${tag}Value></member>`)

  /** The stack that `template` made. The first release's has no Settings. */
  function stack({ settings = true } = {}) {
    const parameters = Object.entries(template.Parameters).map(([name, { Default }]) => [name, Default])
    const outputs = settings ? [['Settings', template.Outputs.Settings.Value]] : []
    return `<DescribeStacksResponse><DescribeStacksResult><Stacks><member>
      <StackName>driftwarden-test</StackName><StackStatus>UPDATE_COMPLETE</StackStatus>
      <Parameters>${members(parameters, 'Parameter').join('')}</Parameters>
      <Outputs>${members(outputs, 'Output').join('')}</Outputs>
    </member></Stacks></DescribeStacksResult></DescribeStacksResponse>`
  }

  /** Against a CloudFormation that gives this description once, and ends the deploy at whatever is asked next. */
  async function deploy(description: string, params = {}, file?: string) {
    const replies = [description]
    const server = createServer(async (request, response) => {
      const isDescribe = (await text(request)).includes('Action=DescribeStacks')
      const reply = (isDescribe && replies.shift()) || error('Ended', 'the deploy went on')
      response.writeHead(reply.startsWith('<Error') ? 400 : 200).end(reply)
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => server.close().closeAllConnections())
    const env = awsEnvironment(`http://127.0.0.1:${server.address().port}`)
    return osls('deploy', params, { file, env }).catch(({ message }) => message)
  }

  it('stops where it would lose a value, and gives the lines that keep it', async () => {
    const message = await deploy(stack(), { subnets: 'subnet-3' })
    expect(message).toContain('would lose the value of alarmEmail, federation, logDays. Add this to stages/test.yml')
    const lines = message.match(/^\w+: ".*"$/gm)
    expect(lines).toEqual(['alarmEmail: "ops@example.com"', 'federation: "true"', 'logDays: "90"'])
    expect(await deploy(stack(), { subnets: 'subnet-3' }, lines.join('\n'))).toContain('the deploy went on')
  })

  it("stops for the first release's stack too, and takes a name with no value as left out", async () => {
    expect(await deploy(stack({ settings: false }), {}, 'alarmEmail:')).toContain(
      'would lose the value of alarmEmail, federation, subnets.',
    )
  })

  it('goes on where values are cleared on purpose', async () => {
    const file = 'alarmEmail: ""\nsubnets: ""\nfederation: false\nlogDays: 30'
    expect(await deploy(stack(), {}, file)).toContain('the deploy went on')
  })

  it('goes on where there is no stack yet, and not where the stack cannot be read', async () => {
    expect(await deploy(error('ValidationError', 'Stack with id x does not exist'))).toContain('the deploy went on')
    expect(await deploy(error('AccessDenied', 'may not describe it'))).toContain('may not describe it')
  })

  it('records every parameter in the stack, where the next deploy finds it', () => {
    const { params } = parse(readFileSync('serverless.yml', 'utf8'), { logLevel: 'error' })
    const recorded = Object.keys({ ...template.Parameters, ...JSON.parse(template.Outputs.Settings.Value) })
    const lower = (names: string[]) => names.map((name) => name.toLowerCase()).sort()
    expect(lower(recorded)).toEqual(lower(Object.keys(params.default)))
  })
})
