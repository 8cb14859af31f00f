kind: claude.vault
name: integrations
---
# A person granted this once. Claude refreshes it from then on, so the refresh token is sent only once.
kind: claude.credential
name: tracker
spec:
  vault_id: { ref: integrations }
  auth:
    type: mcp_oauth
    mcp_server_url: https://tracker.example.com/mcp
    access_token: { secret: tracker-grant, key: access_token }
    refresh:
      client_id: driftwarden
      refresh_token: { secret: tracker-grant, key: refresh_token }
      token_endpoint: https://login.example.com/oauth/token
      token_endpoint_auth: { type: client_secret_basic, client_secret: { secret: client-secret } }
---
kind: claude.credential
name: wiki
spec:
  vault_id: { ref: integrations }
  auth: { type: mcp_oauth, mcp_server_url: "https://wiki.example.com/mcp", access_token: { secret: wiki-access } }
---
# Issued by client credentials, and renewed before it expires.
kind: secret
name: wiki-access
spec:
  issuer:
    type: oauth2
    token_url: http://127.0.0.1:8788/oauth/token
    client_id: sandbox-dummy-client
    client_secret: { secret: client-secret }
