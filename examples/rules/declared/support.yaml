# These keep every rule. Take out the budget, or the entry for bash, and run `driftwarden validate`.
kind: claude.agent
name: support
spec:
  model: claude-opus-4-7
  system: Answer from the handbook.
  mcp_servers: [{ type: url, name: tracker, url: "https://mcp.example.com/mcp" }]
  tools:
    - { type: mcp_toolset, mcp_server_name: tracker }
    - type: agent_toolset_20260401
      configs: [{ name: bash, permission_policy: { type: always_ask } }]
---
kind: claude.environment
name: box
spec:
  config:
    type: cloud
    networking: { type: limited, allowed_hosts: [api.example.com], allow_mcp_servers: true }
---
kind: claude.deployment
name: triage
spec:
  agent: { ref: support }
  environment_id: { ref: box }
  initial_events: [{ type: user.message, content: [{ type: text, text: Sort the new tickets. }] }]
  budget: { type: limit, max_list_cost: { amount: "2500", currency: USD } }
