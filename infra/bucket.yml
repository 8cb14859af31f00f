Resources:
  # It holds the ledger, without which live resources lose their bindings, so it outlives the stack.
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      VersioningConfiguration: { Status: Enabled }
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - BucketKeyEnabled: true
            ServerSideEncryptionByDefault: !If
              - HasKmsKey
              - { SSEAlgorithm: "aws:kms", KMSMasterKeyID: !Ref KmsKey }
              - { SSEAlgorithm: AES256 }
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules: [{ ObjectOwnership: BucketOwnerEnforced }]
      NotificationConfiguration:
        EventBridgeConfiguration: { EventBridgeEnabled: true }
      # Only versions that were written over or deleted expire. What was pushed keeps all of its versions.
      LifecycleConfiguration:
        Rules:
          # A chunk is deleted after the last head that names it was replaced, so it outlasts that head's version.
          - Prefix: ledger/
            Status: Enabled
            NoncurrentVersionExpiration: { NoncurrentDays: 30 }
            ExpiredObjectDeleteMarker: true
          - { Prefix: history/, Status: Enabled, NoncurrentVersionExpiration: { NoncurrentDays: 30 } }
          - { Prefix: leases/, Status: Enabled, NoncurrentVersionExpiration: { NoncurrentDays: 1 } }
          - { Prefix: status/, Status: Enabled, NoncurrentVersionExpiration: { NoncurrentDays: 1 } }

  # Retained too, or the bucket that a removed stack leaves would take requests without TLS.
  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: OnlyOverTls
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: { Bool: { aws:SecureTransport: "false" } }

Outputs:
  Bucket:
    Value: !Ref Bucket
