import { endpoint } from '../../core/http.ts'
import { secretRef } from '../../core/placeholder.ts'
import { definePreset, identifier, path, ttlUpTo } from '../api/preset.ts'

export const openai = definePreset({
  name: 'openai',
  summary: 'An OpenAI API key. Each is a service account of its own in the project.',
  keys: {
    project: identifier.describe("The project's id."),
    admin_key: secretRef,
    ttl: ttlUpTo('365d').optional().describe('How long a key lasts; for ever by default.'),
    endpoint: endpoint().optional().describe('https://api.openai.com by default.'),
  },
  root: '/v1',
  calls({ project, admin_key, ttl, endpoint = 'https://api.openai.com' }) {
    const accounts = path`/organization/projects/${project}/service_accounts`
    const body = { name: { insert: 'name' }, expires_in_seconds: ttl && { insert: 'ttl_seconds' } }
    const pages = { type: 'cursor', parameter: 'after', next: '/last_id' } as const
    return {
      endpoint,
      ttl,
      auth: { token: admin_key },
      issue: { path: accounts, body, value: '/api_key/value', id: '/id', expiry: '/api_key/expires_at' },
      list: { path: `${accounts}?limit=100`, items: '/data', id: '/id', name: '/name', pages },
      revoke: { path: `${accounts}/{id}` },
      verify: { path: '/models', tries: 15 },
    }
  },
})
