# An agent with a skill, run on a schedule. A failed run, or a pause after an error, is reported as `unhealthy`.
targets:
  prod: { platform: claude, endpoint: "http://127.0.0.1:8788", token: { env: SANDBOX_CLAUDE_KEY } }
