# One FIFO queue for each worker, and a dead-letter queue behind each. A message names work, and holds no secret.
Resources:
  ScansQueue:
    Type: AWS::SQS::Queue
    Properties:
      <<: &queue
        FifoQueue: true
        SqsManagedSseEnabled: true
        # EventBridge can give no deduplication id. Each of its messages differs by the event's id.
        ContentBasedDeduplication: true
        # Six times the functions' timeout. A function that has taken a message shortens this.
        VisibilityTimeout: 1800
      QueueName: !Sub ${AWS::StackName}-scans.fifo
      RedrivePolicy: { deadLetterTargetArn: !GetAtt ScansDeadLetters.Arn, maxReceiveCount: 5 }

  ScansDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      <<: &deadLetters
        FifoQueue: true
        SqsManagedSseEnabled: true
        MessageRetentionPeriod: 1209600
      QueueName: !Sub ${AWS::StackName}-scans-dead.fifo

  DriftQueue:
    Type: AWS::SQS::Queue
    Properties:
      <<: *queue
      QueueName: !Sub ${AWS::StackName}-drift.fifo
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DriftDeadLetters.Arn, maxReceiveCount: 5 }

  DriftDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      <<: *deadLetters
      QueueName: !Sub ${AWS::StackName}-drift-dead.fifo

  RotationsQueue:
    Type: AWS::SQS::Queue
    Properties:
      <<: *queue
      QueueName: !Sub ${AWS::StackName}-rotations.fifo
      RedrivePolicy: { deadLetterTargetArn: !GetAtt RotationsDeadLetters.Arn, maxReceiveCount: 5 }

  RotationsDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      <<: *deadLetters
      QueueName: !Sub ${AWS::StackName}-rotations-dead.fifo

  AlertsQueue:
    Type: AWS::SQS::Queue
    Properties:
      <<: *queue
      QueueName: !Sub ${AWS::StackName}-alerts.fifo
      RedrivePolicy: { deadLetterTargetArn: !GetAtt AlertsDeadLetters.Arn, maxReceiveCount: 5 }

  AlertsDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      <<: *deadLetters
      QueueName: !Sub ${AWS::StackName}-alerts-dead.fifo

Outputs:
  ScansQueue: { Value: !Ref ScansQueue }
  ScansDeadLetters: { Value: !Ref ScansDeadLetters }
  DriftQueue: { Value: !Ref DriftQueue }
  DriftDeadLetters: { Value: !Ref DriftDeadLetters }
  RotationsQueue: { Value: !Ref RotationsQueue }
  RotationsDeadLetters: { Value: !Ref RotationsDeadLetters }
  AlertsQueue: { Value: !Ref AlertsQueue }
  AlertsDeadLetters: { Value: !Ref AlertsDeadLetters }
