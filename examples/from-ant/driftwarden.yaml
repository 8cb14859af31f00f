# Watches an `ant apply` repository where it lies, and keeps a credential in its vault fresh.
targets:
  prod: { platform: claude, token: { env: ANTHROPIC_API_KEY } }
bundles:
  agents: { format: ant, path: ., targets: [prod] }
  keys: { path: declared, targets: [prod], uses: [agents] }
