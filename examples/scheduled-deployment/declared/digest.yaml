# An edit to any file in the folder makes a new version, which the agent and then the deployment follow.
kind: claude.skill
name: release-notes
spec: { content: { dir: skills/release-notes } }
---
kind: claude.agent
name: writer
spec:
  model: claude-opus-4-7
  system: You write the release notes.
  tools: [{ type: agent_toolset_20260401 }]
  skills: [{ type: custom, skill_id: { ref: release-notes } }]
---
kind: claude.environment
name: restricted
spec:
  config:
    type: cloud
    networking: { type: limited, allowed_hosts: [api.github.com] }
---
kind: claude.memory_store
name: past-notes
spec: { description: What earlier release notes said }
---
kind: claude.deployment
name: weekly-notes
spec:
  agent: { ref: writer }
  environment_id: { ref: restricted }
  schedule: { type: cron, expression: "0 16 * * 5", timezone: Europe/Paris }
  initial_events:
    - { type: user.message, content: [{ type: text, text: Write this week's release notes. }] }
  resources:
    - { type: memory_store, memory_store_id: { ref: past-notes } }
