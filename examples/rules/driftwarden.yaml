# Rules that a team might start with. Copy the `rules:` block, and put in your own domain and models.
targets:
  prod: { platform: claude, endpoint: "http://127.0.0.1:8788", token: { env: SANDBOX_CLAUDE_KEY } }
  fleet: { platform: halos, endpoint: "http://127.0.0.1:8788", token: { env: SANDBOX_HALOS_TOKEN } }

policy:
  severity: { system: high } # any change to a prompt pages

rules:
  our-servers:
    kinds: [claude.agent]
    require: spec.mcp_servers.all(s, host(s.url).endsWith('.example.com'))
    message: Agents may use only our own MCP servers.

  limited-network:
    kinds: [claude.environment]
    require: spec.config.type == 'self_hosted' || spec.config.networking.type == 'limited'
    message: List the hosts that an environment needs. Its networking is unrestricted by default.

  limited-credentials:
    kinds: [claude.credential]
    require: "!has(spec.auth.networking) || spec.auth.networking.type == 'limited'"
    message: List the hosts that a credential may be sent to.

  ask-before-shell:
    kinds: [claude.agent]
    # A toolset that does not list bash gives it the toolset's defaults.
    require: |
      spec.tools
        .filter(t, t.type.startsWith('agent_toolset'))
        .map(t, t.configs.filter(c, c.name == 'bash')[?0].orValue(t.default_config))
        .all(bash, !bash.enabled || bash.permission_policy.type == 'always_ask')
    message: Switch bash off, or give it the permission policy always_ask.

  approved-models:
    kinds: [claude.agent]
    require: spec.model.id in ['claude-opus-4-7', 'claude-sonnet-4-6']
    severity: low
    message: Use an approved model.

  has-budget:
    kinds: [claude.deployment]
    require: has(spec.budget)
    severity: low
    message: Give each deployment a budget.

  no-global-admin:
    kinds: [halos.token]
    require: spec.role != 'admin' || has(spec.scope)
    severity: critical
    message: An admin token must be limited to some rings or units.
    # Only an admin may list tokens, so Driftwarden's own is one. Add its address, which `driftwarden scan` shows:
    # except: [fleet/halos.token/ID]
