import * as z from 'zod'
import { endpoint } from '../../core/http.ts'
import { secretRef } from '../../core/placeholder.ts'
import { definePreset } from '../api/preset.ts'
import { ttl } from '../api/settings.ts'

export const openrouter = definePreset({
  name: 'openrouter',
  summary: 'An OpenRouter API key, in the default workspace.',
  keys: {
    management_key: secretRef,
    limit: z.number().positive().optional().describe('What each key may spend, in US dollars.'),
    limit_reset: z.enum(['daily', 'weekly', 'monthly']).optional(),
    ttl: ttl.optional().describe('How long a key lasts; for ever by default.'),
    endpoint: endpoint().optional().describe('https://openrouter.ai by default.'),
  },
  root: '/api/v1',
  calls({ management_key, limit, limit_reset, ttl, endpoint = 'https://openrouter.ai' }) {
    const body = { name: { insert: 'name' }, limit, limit_reset, expires_at: ttl && { insert: 'expiry_time' } }
    const pages = { type: 'offset', parameter: 'offset' } as const
    return {
      endpoint,
      ttl,
      auth: { token: management_key },
      issue: { path: '/keys', body, value: '/key', id: '/data/hash', expiry: '/data/expires_at' },
      list: { path: '/keys', items: '/data', id: '/hash', name: '/name', pages },
      revoke: { path: '/keys/{id}' },
      verify: { path: '/key' },
    }
  },
})
