import { ACCOUNT, REGION } from '../support/moto.ts'

export const STACK = 'driftwarden-test'

/**
 * A template's resources as CloudFormation would create them, for the few functions that ours uses.
 * `bucket` is the name that the bucket was given.
 */
export function resolveTemplate(template, { parameters = {}, bucket = 'the-bucket' } = {}) {
  const pseudo = {
    'AWS::StackName': STACK,
    'AWS::Region': REGION,
    'AWS::AccountId': ACCOUNT,
    'AWS::Partition': 'aws',
    'AWS::URLSuffix': 'amazonaws.com',
    'AWS::NoValue': undefined,
  }
  const arn = (service: string, name: string) => `arn:aws:${service}:${REGION}:${ACCOUNT}:${name}`
  const property = (id: string, name: string) => resolve(template.Resources[id].Properties[name])

  function ref(id: string) {
    if (id in pseudo) return pseudo[id]
    if (id in template.Parameters) {
      const value = parameters[id] ?? template.Parameters[id].Default
      return template.Parameters[id].Type === 'CommaDelimitedList' ? value.split(',') : value
    }
    switch (template.Resources[id].Type) {
      case 'AWS::S3::Bucket':
        return id === 'Bucket' ? bucket : id
      case 'AWS::SQS::Queue':
        return `https://sqs.${REGION}.amazonaws.com/${ACCOUNT}/${property(id, 'QueueName')}`
      case 'AWS::SNS::Topic':
        return arn('sns', property(id, 'TopicName'))
      default:
        return id
    }
  }

  function attribute(id: string, name: string) {
    if (name === 'QueueName') return property(id, name)
    if (name === 'ApiEndpoint') return 'https://api.example.com'
    switch (template.Resources[id].Type) {
      case 'AWS::S3::Bucket':
        return `arn:aws:s3:::${ref(id)}`
      case 'AWS::SQS::Queue':
        return arn('sqs', property(id, 'QueueName'))
      case 'AWS::Logs::LogGroup':
        return arn('logs', `log-group:${property(id, 'LogGroupName')}:*`)
      default:
        return `${id}.${name}`
    }
  }

  const lookUp = (name: string) => (name.includes('.') ? attribute(...name.split('.')) : ref(name))
  const holds = (condition: string) => resolve(template.Conditions[condition])
  const functions = {
    Ref: ref,
    'Fn::GetAtt': (path) => lookUp([path].flat().join('.')),
    'Fn::Sub': (text) => text.replace(/\$\{(.+?)\}/g, (_, name) => lookUp(name)),
    'Fn::Join': ([glue, parts]) => resolve(parts).join(glue),
    'Fn::If': ([condition, yes, no]) => resolve(holds(condition) ? yes : no),
    'Fn::Equals': ([a, b]) => resolve(a) === resolve(b),
    'Fn::Split': ([glue, text]) => resolve(text).split(glue),
    'Fn::And': (conditions) => conditions.every(({ Condition }) => holds(Condition)),
    'Fn::Not': ([condition]) => !resolve(condition),
  }

  function resolve(value) {
    if (Array.isArray(value)) return value.map(resolve).filter((item) => item !== undefined)
    if (typeof value !== 'object' || value === null) return value
    const [key = ''] = Object.keys(value)
    if (key === 'Ref' || key.startsWith('Fn::')) return functions[key](value[key])
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, resolve(field)]))
  }

  const resources = resolve(
    Object.fromEntries(
      Object.entries(template.Resources).filter(([, { Condition }]) => !Condition || holds(Condition)),
    ),
  )
  const lambda = (name: string) => resources[`${name[0]?.toUpperCase()}${name.slice(1)}LambdaFunction`].Properties
  return {
    resources,
    lambda,
    ofType: (type: string) =>
      Object.values(resources).flatMap(({ Type, Properties }) => (Type === type ? [Properties] : [])),
    /** All that the role of a function is given. */
    statementsOf(name: string) {
      const { Policies, ManagedPolicyArns } = resources[lambda(name).Role.replace('.Arn', '')].Properties
      if (ManagedPolicyArns)
        throw new Error(`The role of ${name} has a managed policy, which these tests cannot see into`)
      return Policies.flatMap((policy) => policy.PolicyDocument.Statement)
    },
  }
}

/** Whether IAM statements allow a call. One with a condition counts, so this errs towards "may". */
export function allows(statements, action: string, resource: string): boolean {
  const matches = (patterns, text: string) =>
    [patterns].flat().some((pattern) => {
      const source = pattern
        .replace(/[.+^${}()|[\]\\]/g, '\\$&')
        .replaceAll('?', '.')
        .replaceAll('*', '.*')
      return new RegExp(`^${source}$`).test(text)
    })
  const effects = statements
    .filter(({ Action, Resource }) => matches(Action, action) && matches(Resource, resource))
    .map(({ Effect }) => Effect)
  return effects.includes('Allow') && !effects.includes('Deny')
}

/** Secrets Manager ends each ARN with six characters of its own. */
export const secretArn = (name: string) => `arn:aws:secretsmanager:${REGION}:${ACCOUNT}:secret:${name}-AbCdEf`

/** The messages that an EventBridge rule sends for an event. */
export function messagesOf(rule, event) {
  return rule.Targets.map(({ Arn, SqsParameters, InputTransformer: { InputPathsMap, InputTemplate } }) => ({
    queueName: Arn.split(':').at(-1),
    group: SqsParameters.MessageGroupId,
    body: InputTemplate.replace(/<(\w+)>/g, (_, name) =>
      InputPathsMap[name]
        .split('.')
        .slice(1)
        .reduce((value, key) => value[key], event),
    ),
  }))
}
