# These watch the service itself, so they go through a topic of their own and not through `notify`.
Resources:
  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: !Sub ${AWS::StackName}-alarms

  AlarmEmailSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: { TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail }

  NoScanAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}/no-scan
      AlarmDescription: No scan has finished lately, so drift goes unseen. Push a configuration, or read the scan function's log.
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      Namespace: Driftwarden
      MetricName: ScansFinished
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: ${param:scanAlarmMinutes}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching

  # A partial batch reply and a 500 both count as a success to Lambda, so the functions count their own failures.
  FailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &aboveZero
        AlarmActions: [!Ref AlarmTopic]
        OKActions: [!Ref AlarmTopic]
        Statistic: Sum
        Period: 300
        EvaluationPeriods: 3
        DatapointsToAlarm: 2
        ComparisonOperator: GreaterThanThreshold
        Threshold: 0
        TreatMissingData: notBreaching
      AlarmName: !Sub ${AWS::StackName}/failures
      AlarmDescription: Jobs or requests keep failing. Search the functions' logs for level "error".
      Namespace: Driftwarden
      MetricName: Failures
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]

  ScanCrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &crash
        <<: *aboveZero
        AlarmDescription: The function crashed, timed out or ran out of memory. Read its log.
        Namespace: AWS/Lambda
        MetricName: Errors
        DatapointsToAlarm: 1
      AlarmName: !Sub ${AWS::StackName}/scan-crashes
      Dimensions: [{ Name: FunctionName, Value: !Ref ScanLambdaFunction }]

  ReconcileCrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *crash
      AlarmName: !Sub ${AWS::StackName}/reconcile-crashes
      Dimensions: [{ Name: FunctionName, Value: !Ref ReconcileLambdaFunction }]

  RotateCrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *crash
      AlarmName: !Sub ${AWS::StackName}/rotate-crashes
      Dimensions: [{ Name: FunctionName, Value: !Ref RotateLambdaFunction }]

  NotifyCrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *crash
      AlarmName: !Sub ${AWS::StackName}/notify-crashes
      Dimensions: [{ Name: FunctionName, Value: !Ref NotifyLambdaFunction }]

  ApiCrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *crash
      AlarmName: !Sub ${AWS::StackName}/api-crashes
      Dimensions: [{ Name: FunctionName, Value: !Ref ApiLambdaFunction }]

  # No code runs in a dropped invocation, so it shows in no log and no other metric.
  ScanDroppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &dropped
        <<: *crash
        AlarmDescription: Lambda took a chain of jobs for a loop and dropped one, which holds up its queue. Read the function's log.
        MetricName: RecursiveInvocationsDropped
      AlarmName: !Sub ${AWS::StackName}/scan-dropped
      Dimensions: [{ Name: FunctionName, Value: !Ref ScanLambdaFunction }]

  ReconcileDroppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *dropped
      AlarmName: !Sub ${AWS::StackName}/reconcile-dropped
      Dimensions: [{ Name: FunctionName, Value: !Ref ReconcileLambdaFunction }]

  RotateDroppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *dropped
      AlarmName: !Sub ${AWS::StackName}/rotate-dropped
      Dimensions: [{ Name: FunctionName, Value: !Ref RotateLambdaFunction }]

  NotifyDroppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *dropped
      AlarmName: !Sub ${AWS::StackName}/notify-dropped
      Dimensions: [{ Name: FunctionName, Value: !Ref NotifyLambdaFunction }]

  ScansDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &deadLetters
        <<: *aboveZero
        AlarmDescription: A job was given up on. Find the cause in the logs, then run driftwarden redrive.
        Namespace: AWS/SQS
        MetricName: ApproximateNumberOfMessagesVisible
        Statistic: Maximum
        DatapointsToAlarm: 1
      AlarmName: !Sub ${AWS::StackName}/scans-dead-letters
      Dimensions: [{ Name: QueueName, Value: !GetAtt ScansDeadLetters.QueueName }]

  DriftDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *deadLetters
      AlarmName: !Sub ${AWS::StackName}/drift-dead-letters
      Dimensions: [{ Name: QueueName, Value: !GetAtt DriftDeadLetters.QueueName }]

  RotationsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *deadLetters
      AlarmName: !Sub ${AWS::StackName}/rotations-dead-letters
      Dimensions: [{ Name: QueueName, Value: !GetAtt RotationsDeadLetters.QueueName }]

  AlertsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *deadLetters
      AlarmName: !Sub ${AWS::StackName}/alerts-dead-letters
      Dimensions: [{ Name: QueueName, Value: !GetAtt AlertsDeadLetters.QueueName }]

Outputs:
  AlarmTopic:
    Value: !Ref AlarmTopic
