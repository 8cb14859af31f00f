# Each ref pins the version of a worker that last matched its declaration, so a tampered worker never joins the roster.
kind: claude.agent
name: lead
spec:
  model: claude-opus-4-7
  system: Split the question, have it researched and checked, and write the answer.
  multiagent:
    type: coordinator
    agents: [{ ref: researcher }, { ref: checker }]
---
kind: claude.agent
name: researcher
spec:
  model: claude-haiku-4-5
  system: Find sources, and cite them.
  tools:
    - type: agent_toolset_20260401
      default_config: { enabled: false }
      configs:
        - { name: web_search, enabled: true }
        - { name: web_fetch, enabled: true }
---
kind: claude.agent
name: checker
spec:
  model: claude-haiku-4-5
  system: Check each claim against the source that it cites.
