# The deploy parameters that switch parts of the stack on. Their values come from `params` in serverless.yml.
Description: Driftwarden, which detects drift, reconciles it and rotates secrets

Parameters:
  KmsKey:
    Description: The ARN of a customer key for the bucket and the secrets
    Type: String
    Default: ${param:kmsKey}
    AllowedPattern: ^(arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+)?$
    ConstraintDescription: must be the ARN of a key, not its id or an alias
  OutsideSecrets:
    Description: ARNs of secrets outside the stack's prefix that bundles may be granted
    Type: CommaDelimitedList
    Default: ${param:outsideSecrets}
  OutsideParameters:
    Description: ARNs of the SSM parameters that bundles may be granted
    Type: CommaDelimitedList
    Default: ${param:outsideParameters}
  OutsideKeys:
    Description: ARNs of the customer keys that encrypt outside secrets and parameters, alert topics and Terraform states
    Type: CommaDelimitedList
    Default: ${param:outsideKeys}
  IamUsers:
    Description: ARNs of the IAM users whose access keys may be rotated
    Type: CommaDelimitedList
    Default: ${param:iamUsers}
  TerraformStates:
    Description: ARNs of the Terraform states in S3 that the scan function may read, and of their buckets
    Type: CommaDelimitedList
    Default: ${param:terraformStates}
  Federation:
    Description: Whether the functions may prove their AWS identity to Claude
    Type: String
    Default: ${param:federation}
    AllowedValues: ["true", "false"]
  AlertTopics:
    Description: ARNs of the SNS topics that alerts may be sent to
    Type: CommaDelimitedList
    Default: ${param:alertTopics}
  AlarmEmail:
    Description: Who hears when the service itself is in trouble
    Type: String
    Default: ${param:alarmEmail}
  Subnets:
    Description: Private subnets to run the functions in
    Type: CommaDelimitedList
    Default: ${param:subnets}
  SecurityGroups:
    Description: The functions' security groups in those subnets
    Type: CommaDelimitedList
    Default: ${param:securityGroups}

Conditions:
  HasKmsKey: !Not [!Equals [!Ref KmsKey, ""]]
  HasOutsideSecrets: !Not [!Equals [!Join ["", !Ref OutsideSecrets], ""]]
  HasOutsideParameters: !Not [!Equals [!Join ["", !Ref OutsideParameters], ""]]
  HasOutsideKeys: !Not [!Equals [!Join ["", !Ref OutsideKeys], ""]]
  HasIamUsers: !Not [!Equals [!Join ["", !Ref IamUsers], ""]]
  HasTerraformStates: !Not [!Equals [!Join ["", !Ref TerraformStates], ""]]
  HasStateKeys: !And [!Condition HasTerraformStates, !Condition HasOutsideKeys]
  HasParameterKeys: !And [!Condition HasOutsideParameters, !Condition HasOutsideKeys]
  UsesFederation: !Equals [!Ref Federation, "true"]
  HasAlertTopics: !Not [!Equals [!Join ["", !Ref AlertTopics], ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  InVpc: !Not [!Equals [!Join ["", !Ref Subnets], ""]]

Outputs:
  Format:
    Description: The stored format that these functions write. A newer command line asks for a deploy first.
    Value: "2"
  Settings:
    Description: The deploy parameters that are not parameters of the template, so that the next deploy can check them
    Value: >-
      {"schedule": "${param:schedule}", "scanAlarmMinutes": "${param:scanAlarmMinutes}", "apiRate": "${param:apiRate}",
      "apiBurst": "${param:apiBurst}", "logDays": "${param:logDays}", "logLevel": "${param:logLevel}"}
  SecretPrefix:
    Value: ${self:custom.secretPrefix}
  KmsKey:
    Condition: HasKmsKey
    Value: !Ref KmsKey
