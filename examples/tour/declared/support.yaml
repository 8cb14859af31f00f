kind: claude.agent
name: support
spec:
  model: claude-opus-4-7
  system: { file: prompts/support.md }
  tools:
    - type: agent_toolset_20260401
      configs: [{ name: bash, enabled: false }]
---
kind: claude.vault
name: team
---
kind: claude.credential
name: tracker
spec:
  vault_id: { ref: team }
  auth: { type: static_bearer, mcp_server_url: "https://mcp.example.com/mcp", token: { secret: tracker-token } }
---
kind: secret
name: tracker-token
spec: { issuer: { type: random }, every: 30d, overlap: 1h }
---
kind: claude.environment
name: default
---
kind: claude.deployment
name: triage
spec:
  agent: { ref: support }
  environment_id: { ref: default }
  vault_ids: [{ ref: team }]
  initial_events: [{ type: user.message, content: [{ type: text, text: Sort the new tickets. }] }]
