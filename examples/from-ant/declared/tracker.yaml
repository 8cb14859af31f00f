kind: claude.credential
name: tracker
spec:
  vault_id: { ref: agents/team }
  auth: { type: static_bearer, mcp_server_url: "https://mcp.example.com/mcp", token: { secret: tracker-token } }
---
kind: secret
name: tracker-token
spec: { issuer: { type: random }, every: 30d }
