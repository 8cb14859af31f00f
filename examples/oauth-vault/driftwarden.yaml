# A vault with two OAuth credentials: one that Claude refreshes, and one that Driftwarden issues. Before `apply`:
#   echo '{"access_token":"example-access","refresh_token":"example-refresh"}' | driftwarden secret set tracker-grant
#   echo sandbox-dummy-client-secret | driftwarden secret set client-secret
targets:
  prod: { platform: claude, endpoint: "http://127.0.0.1:8788", token: { env: SANDBOX_CLAUDE_KEY } }
