/** Every credential that a new sandbox accepts. None of them opens anything real. */
export const KEYS = {
  claude: 'sk-ant-sandbox-dummy-key',
  claudeOtherWorkspace: 'sk-ant-sandbox-dummy-other-workspace',
  claudeCompliance: 'sk-ant-sandbox-dummy-compliance-key',
  halosToken: `halo_sat_${'0'.repeat(80)}`,
  halosSession: 'sandbox-dummy-halos-session',
  pistra: 'sandbox-dummy-pistra-token',
  claudeWebhook: `whsec_${btoa('sandbox-dummy-webhook-signing-key')}`,
  oauthClientId: 'sandbox-dummy-client',
  oauthClientSecret: 'sandbox-dummy-client-secret',
} as const
