# One role for each function. None may write config.json, declared/ or folders/.
Resources:
  ScanRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: &forLambda
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: sts:AssumeRole }
      Policies:
        - PolicyName: scan
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: &log [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ScanLogGroup.Arn
              - Effect: Allow
                Action:
                  &consume [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt ScansQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  [
                    !GetAtt ScansQueue.Arn,
                    !GetAtt DriftQueue.Arn,
                    !GetAtt AlertsQueue.Arn,
                    !GetAtt ScansDeadLetters.Arn,
                  ]
              # Without ListBucket, S3 answers 403 for a key that is merely absent.
              - &readBucket
                Effect: Allow
                Action: [s3:GetObject, s3:ListBucket]
                Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub ${Bucket.Arn}/ledger/*
                  - !Sub ${Bucket.Arn}/leases/*
                  - !Sub ${Bucket.Arn}/accepted/*
                  - !Sub ${Bucket.Arn}/status/*
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub ${self:custom.secretArns}/config/targets/*
              - Fn::If:
                  - HasTerraformStates
                  - { Effect: Allow, Action: [s3:GetObject, s3:ListBucket], Resource: !Ref TerraformStates }
                  - !Ref AWS::NoValue
              # The lock beside each state.
              - Fn::If:
                  - HasTerraformStates
                  - Effect: Allow
                    Action: s3:GetObject
                    Resource: !Split [",", !Join ["", [!Join [".tflock,", !Ref TerraformStates], .tflock]]]
                  - !Ref AWS::NoValue
              - Fn::If:
                  - HasStateKeys
                  - Effect: Allow
                    Action: kms:Decrypt
                    Resource: !Ref OutsideKeys
                    Condition: { StringLike: { kms:ViaService: s3.*.amazonaws.com } }
                  - !Ref AWS::NoValue
              - &proveIdentity
                Fn::If:
                  - UsesFederation
                  - Effect: Allow
                    Action: sts:GetWebIdentityToken
                    Resource: "*"
                    Condition:
                      ForAllValues:StringEquals: { sts:IdentityTokenAudience: "https://api.anthropic.com" }
                  - !Ref AWS::NoValue
              # Only through S3 and Secrets Manager, so the key opens nothing that the role could not already read.
              - &useKey
                Fn::If:
                  - HasKmsKey
                  - Effect: Allow
                    Action: [kms:Decrypt, kms:GenerateDataKey]
                    Resource: !Ref KmsKey
                    Condition:
                      StringEquals:
                        kms:ViaService:
                          - !Sub s3.${AWS::Region}.amazonaws.com
                          - !Sub secretsmanager.${AWS::Region}.amazonaws.com
                  - !Ref AWS::NoValue
              # Lambda needs these to join the VPC. The condition keeps them from the function's own code.
              - &joinVpc
                Fn::If:
                  - InVpc
                  - Effect: Allow
                    Action:
                      - ec2:CreateNetworkInterface
                      - ec2:DeleteNetworkInterface
                      - ec2:DescribeNetworkInterfaces
                      - ec2:DescribeSubnets
                      - ec2:AssignPrivateIpAddresses
                      - ec2:UnassignPrivateIpAddresses
                    Resource: "*"
                    Condition: { "Null": { lambda:SourceFunctionArn: "true" } }
                  - !Ref AWS::NoValue

  ReconcileRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *forLambda
      Policies:
        - PolicyName: reconcile
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: *log, Resource: !GetAtt ReconcileLogGroup.Arn }
              - { Effect: Allow, Action: *consume, Resource: !GetAtt DriftQueue.Arn }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt ScansQueue.Arn
                  - !GetAtt DriftQueue.Arn
                  - !GetAtt RotationsQueue.Arn
                  - !GetAtt AlertsQueue.Arn
                  - !GetAtt DriftDeadLetters.Arn
              - *readBucket
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub ${Bucket.Arn}/ledger/*
                  - !Sub ${Bucket.Arn}/leases/*
                  - !Sub ${Bucket.Arn}/status/investigations/*
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource:
                  - !Sub ${self:custom.secretArns}/bundles/*
                  - !Sub ${self:custom.secretArns}/config/targets/*
              # Before an issued value is sent, the store must agree that it is the current one.
              - Effect: Allow
                Action: &listVersions [secretsmanager:DescribeSecret, secretsmanager:ListSecretVersionIds]
                Resource: !Sub ${self:custom.secretArns}/bundles/*
              - Fn::If:
                  - HasOutsideSecrets
                  - { Effect: Allow, Action: *listVersions, Resource: !Ref OutsideSecrets }
                  - !Ref AWS::NoValue
              - Effect: Allow
                Action: &readAndWriteSecrets
                  - secretsmanager:GetSecretValue
                  - secretsmanager:DescribeSecret
                  - secretsmanager:ListSecretVersionIds
                  - secretsmanager:CreateSecret
                  - secretsmanager:PutSecretValue
                  - secretsmanager:UpdateSecretVersionStage
                Resource: !Sub ${self:custom.secretArns}/internal/*
              - !If
                - HasOutsideSecrets
                - { Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref OutsideSecrets }
                - !Ref AWS::NoValue
              - Fn::If:
                  - HasOutsideParameters
                  - Effect: Allow
                    Action: [ssm:GetParameter, ssm:GetParameterHistory]
                    # Each parameter, and the one that its values are staged in.
                    Resource: &parameters
                      Fn::Split:
                        - ","
                        - Fn::Join:
                            - ","
                            - - !Join [",", !Ref OutsideParameters]
                              - Fn::Join:
                                  - ":parameter/driftwarden-staging/"
                                  - !Split [":parameter/", !Join [",", !Ref OutsideParameters]]
                  - !Ref AWS::NoValue
              - !If
                - HasOutsideKeys
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref OutsideKeys
                  # An ARN may be in any region, and so may its key.
                  Condition: &viaSecretsManager
                    StringLike: { kms:ViaService: secretsmanager.*.amazonaws.com }
                - !Ref AWS::NoValue
              - !If
                - HasParameterKeys
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref OutsideKeys
                  Condition: &viaSsm
                    StringEquals: { kms:ViaService: !Sub "ssm.${AWS::Region}.amazonaws.com" }
                - !Ref AWS::NoValue
              - *proveIdentity
              - *useKey
              - *joinVpc

  RotateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *forLambda
      Policies:
        - PolicyName: rotate
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: *log, Resource: !GetAtt RotateLogGroup.Arn }
              - { Effect: Allow, Action: *consume, Resource: !GetAtt RotationsQueue.Arn }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt ScansQueue.Arn
                  - !GetAtt DriftQueue.Arn
                  - !GetAtt RotationsQueue.Arn
                  - !GetAtt AlertsQueue.Arn
                  - !GetAtt RotationsDeadLetters.Arn
              - *readBucket
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub ${Bucket.Arn}/ledger/*
                  - !Sub ${Bucket.Arn}/leases/*
                  - !Sub ${Bucket.Arn}/accepted/*
              # IAM cannot narrow a listing. It shows names and version ids, and no values.
              - { Effect: Allow, Action: secretsmanager:ListSecrets, Resource: "*" }
              - Effect: Allow
                Action: *readAndWriteSecrets
                Resource:
                  - !Sub ${self:custom.secretArns}/bundles/*
                  - !Sub ${self:custom.secretArns}/config/targets/*
                  - !Sub ${self:custom.secretArns}/internal/*
              - !If
                - HasOutsideSecrets
                - { Effect: Allow, Action: *readAndWriteSecrets, Resource: !Ref OutsideSecrets }
                - !Ref AWS::NoValue
              - !If
                - HasIamUsers
                - Effect: Allow
                  Action: [iam:ListAccessKeys, iam:GetAccessKeyLastUsed, iam:CreateAccessKey, iam:DeleteAccessKey]
                  Resource: !Ref IamUsers
                - !Ref AWS::NoValue
              - !If
                - HasOutsideKeys
                - Effect: Allow
                  Action: [kms:Decrypt, kms:GenerateDataKey]
                  Resource: !Ref OutsideKeys
                  Condition: *viaSecretsManager
                - !Ref AWS::NoValue
              - Fn::If:
                  - HasOutsideParameters
                  - Effect: Allow
                    Action: [ssm:GetParameter, ssm:GetParameterHistory, ssm:PutParameter]
                    Resource: *parameters
                  - !Ref AWS::NoValue
              - !If
                - HasParameterKeys
                - Effect: Allow
                  Action: [kms:Decrypt, kms:Encrypt, kms:GenerateDataKey]
                  Resource: !Ref OutsideKeys
                  Condition: *viaSsm
                - !Ref AWS::NoValue
              - *proveIdentity
              - *useKey
              - *joinVpc

  NotifyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *forLambda
      Policies:
        - PolicyName: notify
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: *log, Resource: !GetAtt NotifyLogGroup.Arn }
              - { Effect: Allow, Action: *consume, Resource: !GetAtt AlertsQueue.Arn }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt AlertsQueue.Arn, !GetAtt AlertsDeadLetters.Arn]
              - *readBucket
              - Effect: Allow
                Action: s3:PutObject
                Resource:
                  - !Sub ${Bucket.Arn}/ledger/*
                  - !Sub ${Bucket.Arn}/leases/*
                  - !Sub ${Bucket.Arn}/history/*
                  - !Sub ${Bucket.Arn}/status/*
              # The only delete in the bucket: chunks that no page names any more. It leaves their versions in place.
              - { Effect: Allow, Action: s3:DeleteObject, Resource: !Sub "${Bucket.Arn}/ledger/chunks/*" }
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub ${self:custom.secretArns}/config/alerts/*
              - !If
                - HasAlertTopics
                - { Effect: Allow, Action: sns:Publish, Resource: !Ref AlertTopics }
                - !Ref AWS::NoValue
              - !If
                - HasOutsideKeys
                - Effect: Allow
                  Action: [kms:Decrypt, kms:GenerateDataKey]
                  Resource: !Ref OutsideKeys
                  Condition: { StringLike: { kms:ViaService: sns.*.amazonaws.com } }
                - !Ref AWS::NoValue
              - *useKey
              - *joinVpc

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *forLambda
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: *log, Resource: !GetAtt ApiLogGroup.Arn }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  [!GetAtt ScansQueue.Arn, !GetAtt DriftQueue.Arn, !GetAtt RotationsQueue.Arn, !GetAtt AlertsQueue.Arn]
              - *readBucket
              - { Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/ledger/*" }
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub ${self:custom.secretArns}/config/http/*
              - *useKey
              - *joinVpc
