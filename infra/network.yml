# Additions to resources that the framework generates.
extensions:
  HttpApiStage:
    Properties:
      DefaultRouteSettings:
        ThrottlingRateLimit: ${param:apiRate}
        ThrottlingBurstLimit: ${param:apiBurst}

  ScanLambdaFunction: &inVpc
    Properties:
      VpcConfig: !If [InVpc, { SubnetIds: !Ref Subnets, SecurityGroupIds: !Ref SecurityGroups }, !Ref AWS::NoValue]
  ReconcileLambdaFunction: *inVpc
  RotateLambdaFunction: *inVpc
  NotifyLambdaFunction: *inVpc
  ApiLambdaFunction: *inVpc
