# One folder, applied to staging and then to production:
#   driftwarden apply --bundle support-staging
#   driftwarden apply --bundle support-prod
targets:
  staging: { platform: claude, endpoint: "http://127.0.0.1:8788", token: { env: SANDBOX_CLAUDE_STAGING_KEY } }
  prod: { platform: claude, endpoint: "http://127.0.0.1:8788", token: { env: SANDBOX_CLAUDE_KEY } }
bundles:
  support-staging:
    path: support
    targets: [staging]
    vars: { model: claude-haiku-4-5 }
    policy: { mode: auto }
  support-prod:
    path: support
    targets: [prod]
    vars: { model: claude-opus-4-7 }
    limits: { mode: manual, prune: false } # no declaration can make production follow the folder by itself
