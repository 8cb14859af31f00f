# Deploy with: npm run deploy -- --stage NAME
# The stack is then called driftwarden-NAME. docs/deployment.md explains the parameters.
service: driftwarden
configValidationMode: error

plugins:
  - ./infra/keep-params.mjs

# Write a stage's own values in stages/NAME.yml. For one deploy, --param NAME=VALUE outranks that file.
params:
  default:
    schedule: ${self:custom.stageParams.schedule, "rate(5 minutes)"}
    scanAlarmMinutes: ${self:custom.stageParams.scanAlarmMinutes, 30}
    alarmEmail: ${self:custom.stageParams.alarmEmail, ""}
    alertTopics: ${self:custom.stageParams.alertTopics, ""}
    outsideSecrets: ${self:custom.stageParams.outsideSecrets, ""}
    outsideParameters: ${self:custom.stageParams.outsideParameters, ""}
    outsideKeys: ${self:custom.stageParams.outsideKeys, ""}
    iamUsers: ${self:custom.stageParams.iamUsers, ""}
    terraformStates: ${self:custom.stageParams.terraformStates, ""}
    federation: ${self:custom.stageParams.federation, "false"}
    kmsKey: ${self:custom.stageParams.kmsKey, ""}
    subnets: ${self:custom.stageParams.subnets, ""}
    securityGroups: ${self:custom.stageParams.securityGroups, ""}
    apiRate: ${self:custom.stageParams.apiRate, 20}
    apiBurst: ${self:custom.stageParams.apiBurst, 100}
    logDays: ${self:custom.stageParams.logDays, 30}
    logLevel: ${self:custom.stageParams.logLevel, "info"}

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
  stageParams: ${file(stages/${sls:stage}.yml), null}
  secretPrefix: driftwarden/${sls:stage}
  secretArns: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${self:custom.secretPrefix}

package:
  individually: true
  excludeDevDependencies: false
  patterns: ["!**"]

# A worker takes one job at a time. In a batch, the jobs behind a slow one would be queued again with nothing done,
# and Lambda's loop detection counts each such hop.
functions:
  scan:
    description: Compares each target with what was declared
    handler: dist/functions/scan.handler
    package: { patterns: [dist/functions/scan.mjs, dist/functions/scan/*] }
    role: ScanRole
    environment: { DEAD_LETTERS: !Ref ScansDeadLetters }
    events:
      - sqs: { arn: !GetAtt ScansQueue.Arn, batchSize: 1, functionResponseType: ReportBatchItemFailures }

  reconcile:
    description: Heals drift and delivers secrets
    handler: dist/functions/reconcile.handler
    package: { patterns: [dist/functions/reconcile.mjs, dist/functions/reconcile/*] }
    role: ReconcileRole
    environment: { DEAD_LETTERS: !Ref DriftDeadLetters }
    events:
      - sqs: { arn: !GetAtt DriftQueue.Arn, batchSize: 1, functionResponseType: ReportBatchItemFailures }

  rotate:
    description: Issues, promotes and revokes secret values
    handler: dist/functions/rotate.handler
    package: { patterns: [dist/functions/rotate.mjs, dist/functions/rotate/*] }
    role: RotateRole
    environment: { DEAD_LETTERS: !Ref RotationsDeadLetters }
    events:
      - sqs: { arn: !GetAtt RotationsQueue.Arn, batchSize: 1, functionResponseType: ReportBatchItemFailures }

  notify:
    description: Delivers alerts and keeps the history
    handler: dist/functions/notify.handler
    package: { patterns: [dist/functions/notify.mjs, dist/functions/notify/*] }
    role: NotifyRole
    environment:
      DEAD_LETTERS: !Ref AlertsDeadLetters
      DASHBOARD_URL: !Join ["", ["https://", !Ref HttpApi, .execute-api., !Ref AWS::Region, ., !Ref AWS::URLSuffix]]
    events:
      - sqs: { arn: !GetAtt AlertsQueue.Arn, batchSize: 1, functionResponseType: ReportBatchItemFailures }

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
