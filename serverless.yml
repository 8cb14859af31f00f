# Deploy with: npm run deploy -- --stage NAME
# The stack is then called driftwarden-NAME. docs/deployment.md explains the parameters.
service: driftwarden
configValidationMode: error

# Set a stage's own values beside `default`, or pass them to every deploy as --param NAME=VALUE.
params:
  default:
    schedule: rate(5 minutes)
    scanAlarmMinutes: 30
    alarmEmail: ""
    alertTopics: ""
    outsideSecrets: ""
    outsideParameters: ""
    outsideKeys: ""
    iamUsers: ""
    terraformStates: ""
    federation: "false"
    kmsKey: ""
    subnets: ""
    securityGroups: ""
    apiRate: 20
    apiBurst: 100
    logDays: 30
    logLevel: info

provider:
  name: aws
  region: ${opt:region, env:AWS_REGION, 'us-east-1'}
  runtime: nodejs24.x
  architecture: arm64
  memorySize: 1024
  timeout: 300
  versionFunctions: false
  logRetentionInDays: ${param:logDays}
  deploymentBucket:
    blockPublicAccess: true
  environment:
    LOG_LEVEL: ${param:logLevel}
    STACK_NAME: !Ref AWS::StackName
    BUCKET: !Ref Bucket
    SECRET_PREFIX: ${self:custom.secretPrefix}
    KMS_KEY: !Ref KmsKey
    SCANS_QUEUE: !Ref ScansQueue
    DRIFT_QUEUE: !Ref DriftQueue
    ROTATIONS_QUEUE: !Ref RotationsQueue
    ALERTS_QUEUE: !Ref AlertsQueue

custom:
  secretPrefix: driftwarden/${sls:stage}
  secretArns: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${self:custom.secretPrefix}

package:
  individually: true
  excludeDevDependencies: false
  patterns: ["!**"]

functions:
  scan:
    description: Compares each target with what was declared
    handler: dist/functions/scan.handler
    package: { patterns: [dist/functions/scan.mjs, dist/functions/scan/*] }
    role: ScanRole
    environment: { DEAD_LETTERS: !Ref ScansDeadLetters }
    events:
      - sqs: { arn: !GetAtt ScansQueue.Arn, functionResponseType: ReportBatchItemFailures }

  reconcile:
    description: Heals drift and delivers secrets
    handler: dist/functions/reconcile.handler
    package: { patterns: [dist/functions/reconcile.mjs, dist/functions/reconcile/*] }
    role: ReconcileRole
    environment: { DEAD_LETTERS: !Ref DriftDeadLetters }
    events:
      - sqs: { arn: !GetAtt DriftQueue.Arn, functionResponseType: ReportBatchItemFailures }

  rotate:
    description: Issues, promotes and revokes secret values
    handler: dist/functions/rotate.handler
    package: { patterns: [dist/functions/rotate.mjs, dist/functions/rotate/*] }
    role: RotateRole
    environment: { DEAD_LETTERS: !Ref RotationsDeadLetters }
    events:
      - sqs: { arn: !GetAtt RotationsQueue.Arn, functionResponseType: ReportBatchItemFailures }

  notify:
    description: Delivers alerts and keeps the history
    handler: dist/functions/notify.handler
    package: { patterns: [dist/functions/notify.mjs, dist/functions/notify/*] }
    role: NotifyRole
    environment:
      DEAD_LETTERS: !Ref AlertsDeadLetters
      DASHBOARD_URL: !Join ["", ["https://", !Ref HttpApi, .execute-api., !Ref AWS::Region, ., !Ref AWS::URLSuffix]]
    events:
      - sqs: { arn: !GetAtt AlertsQueue.Arn, functionResponseType: ReportBatchItemFailures }

  api:
    description: Serves webhooks, the API and the dashboard
    handler: dist/functions/api.handler
    package: { patterns: [dist/functions/api.mjs, dist/functions/api/*] }
    role: ApiRole
    timeout: 28
    events:
      - httpApi: "*"

resources:
  - ${file(infra/parameters.yml)}
  - ${file(infra/bucket.yml)}
  - ${file(infra/queues.yml)}
  - ${file(infra/triggers.yml)}
  - ${file(infra/roles.yml)}
  - ${file(infra/network.yml)}
  - ${file(infra/alarms.yml)}
