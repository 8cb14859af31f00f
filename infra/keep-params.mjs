// A plugin for osls. A deploy remembers nothing of the last one, so a parameter that is left out would silently go back
// to its default, and take the alarm email, the VPC or a grant with it.
import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation'

export default class KeepParams {
  constructor(serverless) {
    this.hooks = {
      initialize: () => assertFileIsSound(serverless),
      'before:deploy:deploy': () => assertNoneIsLost(serverless),
    }
  }
}

function paramsOf(serverless) {
  const stage = serverless.getProvider('aws').getStage()
  const { params, custom } = serverless.configurationInput
  const passed = (serverless.processedInput.options.param ?? []).map((text) => text.split('=')[0])
  const written = [custom.stageParams, params[stage]]
    .flatMap((values) => Object.entries(values ?? {}))
    .flatMap(([name, value]) => (value === null ? [] : name))
  return {
    file: `stages/${stage}.yml`,
    inFile: custom.stageParams ?? {},
    defaults: params.default,
    given: new Set([...passed, ...written]),
  }
}

function assertFileIsSound(serverless) {
  const { file, inFile, defaults } = paramsOf(serverless)
  const refuse = (message) => {
    throw new serverless.classes.Error(`${file}: ${message}`)
  }
  if (typeof inFile !== 'object' || Array.isArray(inFile)) refuse('write one parameter on each line, as NAME: VALUE')
  for (const [name, value] of Object.entries(inFile)) {
    if (!Object.hasOwn(defaults, name)) refuse(`${name} is not one of ${Object.keys(defaults).join(', ')}`)
    if (value !== null && typeof value === 'object') refuse(`write ${name} as text, with commas between its items`)
  }
}

async function assertNoneIsLost(serverless) {
  const { file, defaults, given } = paramsOf(serverless)
  const deployed = await deployedParams(serverless.getProvider('aws'))
  const lost = Object.keys(defaults).filter(
    (name) => !given.has(name) && deployed[name] && deployed[name] !== String(defaults[name]),
  )
  if (lost.length === 0) return
  const lines = [
    `Nothing was deployed, because the stack would lose the value of ${lost.join(', ')}. Add this to ${file}:`,
    '',
    ...lost.map((name) => `${name}: ${JSON.stringify(deployed[name])}`),
    '',
    'To clear a value on purpose, write it there as "", or as its default.',
  ]
  throw new serverless.classes.Error(lines.join('\n'))
}

/** None before the first deploy. Any other failure stops the deploy, since the values are then unknown. */
async function deployedParams(provider) {
  const client = new CloudFormationClient(await provider.getAwsSdkV3Config())
  const { Stacks: [{ Parameters = [], Outputs = [] } = {}] = [] } = await client
    .send(new DescribeStacksCommand({ StackName: provider.naming.getStackName() }))
    .catch((error) =>
      error.name === 'ValidationError' && /does not exist/.test(error.message) ? {} : Promise.reject(error),
    )
  const named = Parameters.map(({ ParameterKey: key, ParameterValue }) => [
    key[0].toLowerCase() + key.slice(1),
    ParameterValue,
  ])
  const settings = Outputs.find(({ OutputKey }) => OutputKey === 'Settings')?.OutputValue ?? '{}'
  return { ...JSON.parse(settings), ...Object.fromEntries(named) }
}
