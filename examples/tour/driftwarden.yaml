# What `driftwarden demo` runs: one target on each platform, healed automatically, with signed alerts.
targets:
  prod:
    platform: claude
    endpoint: http://127.0.0.1:8788
    token: { env: SANDBOX_CLAUDE_KEY }
    webhook_key: { env: SANDBOX_WEBHOOK_KEY }
  fleet:
    platform: halos
    endpoint: http://127.0.0.1:8788
    token: { env: SANDBOX_HALOS_TOKEN }
  gateway:
    platform: pistra
    endpoint: http://127.0.0.1:8788
    token: { env: SANDBOX_PISTRA_TOKEN }
alerts:
  ops: { type: webhook, url: "http://127.0.0.1:8788/sink/ops", key: { env: SANDBOX_WEBHOOK_KEY } }
http:
  webhook_key: { env: SANDBOX_WEBHOOK_KEY }
policy: { mode: auto }
