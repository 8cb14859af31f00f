# Each trigger only puts a job on a queue. The event's id becomes the correlation id.
Resources:
  ScheduleRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Scans every target, rotates what is due, and retries undelivered alerts
      ScheduleExpression: ${param:schedule}
      Targets:
        - Id: scan
          Arn: !GetAtt ScansQueue.Arn
          SqsParameters: &everyScope { MessageGroupId: "*" }
          InputTransformer:
            InputPathsMap: { id: $.id, time: $.time }
            InputTemplate: '{"type":"scan","scope":"*","requestedAt":"<time>","trace":"<id>"}'
        - &rotateAll
          Id: rotate
          Arn: !GetAtt RotationsQueue.Arn
          SqsParameters: *everyScope
          InputTransformer:
            InputPathsMap: { id: $.id }
            InputTemplate: '{"type":"rotate","scope":"*","trace":"<id>"}'
        - Id: notify
          Arn: !GetAtt AlertsQueue.Arn
          SqsParameters: *everyScope
          InputTransformer:
            InputPathsMap: { id: $.id }
            InputTemplate: '{"type":"notify","scope":"*","trace":"<id>"}'

  PushRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Acts on a pushed bundle or configuration at once
      EventPattern:
        source: [aws.s3]
        detail-type: [Object Created]
        detail:
          bucket: { name: [!Ref Bucket] }
          object: { key: [config.json, { prefix: declared/ }] }
      Targets:
        # No requestedAt: an event's time is cut to the second, and a scan begun in that second may have missed the push.
        - Id: scan
          Arn: !GetAtt ScansQueue.Arn
          SqsParameters: *everyScope
          InputTransformer:
            InputPathsMap: { id: $.id }
            InputTemplate: '{"type":"scan","scope":"*","trace":"<id>"}'
        - *rotateAll

  SecretRule:
    Type: AWS::Events::Rule
    Properties:
      Description: Delivers a secret's new value at once
      EventPattern:
        source: [aws.secretsmanager]
        detail-type: [Secret Label Updated]
        detail:
          labelUpdated: [AWSCURRENT]
          # A list of ARNs with wildcards cannot be made into a pattern, so with outside secrets every name passes.
          name: !If
            - HasOutsideSecrets
            - [{ exists: true }]
            - - prefix: ${self:custom.secretPrefix}/bundles/
              - prefix: ${self:custom.secretPrefix}/config/targets/
      Targets:
        - Id: rotate
          Arn: !GetAtt RotationsQueue.Arn
          SqsParameters: *everyScope
          InputTransformer:
            InputPathsMap: { id: $.id, name: $.detail.name }
            InputTemplate: '{"type":"rotate","scope":"*","location":"<name>","trace":"<id>"}'

  ScansQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref ScansQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - <<: &rulesMaySend
              Effect: Allow
              Principal: { Service: events.amazonaws.com }
              Action: sqs:SendMessage
            Resource: !GetAtt ScansQueue.Arn
            Condition: { ArnEquals: { aws:SourceArn: [!GetAtt ScheduleRule.Arn, !GetAtt PushRule.Arn] } }

  RotationsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref RotationsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - <<: *rulesMaySend
            Resource: !GetAtt RotationsQueue.Arn
            Condition:
              ArnEquals: { aws:SourceArn: [!GetAtt ScheduleRule.Arn, !GetAtt PushRule.Arn, !GetAtt SecretRule.Arn] }

  AlertsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref AlertsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - <<: *rulesMaySend
            Resource: !GetAtt AlertsQueue.Arn
            Condition: { ArnEquals: { aws:SourceArn: [!GetAtt ScheduleRule.Arn] } }
