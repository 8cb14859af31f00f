import { KEYS } from '../sandbox/keys.ts'

// The projects in examples/ name this port and these variables, so each runs as it is beside `driftwarden sandbox`.

export const SANDBOX_PORT = 8788

export const SANDBOX_ENV = {
  SANDBOX_CLAUDE_KEY: KEYS.claude,
  SANDBOX_CLAUDE_STAGING_KEY: KEYS.claudeOtherWorkspace,
  SANDBOX_HALOS_TOKEN: KEYS.halosToken,
  SANDBOX_PISTRA_TOKEN: KEYS.pistra,
  SANDBOX_WEBHOOK_KEY: KEYS.claudeWebhook,
  HALO_SESSION: KEYS.halosSession,
}
