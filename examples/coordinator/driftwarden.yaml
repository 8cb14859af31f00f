# A coordinator whose roster names its workers by ref.
targets:
  prod: { platform: claude, endpoint: "http://127.0.0.1:8788", token: { env: SANDBOX_CLAUDE_KEY } }
