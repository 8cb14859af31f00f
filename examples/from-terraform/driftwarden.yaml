# Watches what a Terraform state lists. For a state in S3, write path: s3://BUCKET/KEY.
targets:
  prod: { platform: claude, token: { env: ANTHROPIC_API_KEY } }
bundles:
  infra: { format: terraform, path: terraform.tfstate, targets: [prod] }
