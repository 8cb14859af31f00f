import * as z from 'zod'
import { endpoint } from '../../core/http.ts'
import { secretRef } from '../../core/placeholder.ts'
import { definePreset, path } from '../api/preset.ts'
import { ttl } from '../api/settings.ts'

export const grafana = definePreset({
  name: 'grafana',
  summary: 'A token of a Grafana service account.',
  keys: {
    endpoint: endpoint().describe("Grafana's address."),
    service_account: z.int().positive().describe('Its id, which is the number in its URL.'),
    token: secretRef.describe('A token that may manage that service account.'),
    ttl: ttl.optional().describe('How long a token lasts; for ever by default.'),
  },
  root: '/api',
  calls({ endpoint, service_account, token, ttl }) {
    const tokens = path`/serviceaccounts/${service_account}/tokens`
    const body = { name: { insert: 'name' }, secondsToLive: ttl && { insert: 'ttl_seconds' } }
    return {
      endpoint,
      ttl,
      auth: { token },
      issue: { path: tokens, body, value: '/key', id: '/id' },
      list: { path: tokens, id: '/id', name: '/name' },
      revoke: { path: `${tokens}/{id}` },
      verify: { path: '/access-control/user/permissions' },
    }
  },
})
