import * as z from 'zod'
import { endpoint } from '../../core/http.ts'
import { secretRef } from '../../core/placeholder.ts'
import { definePreset, identifier, path } from '../api/preset.ts'
import { ttl } from '../api/settings.ts'

const all = z.literal('*')
const policy = z.strictObject({
  effect: z.enum(['allow', 'deny']),
  resources: z.record(z.string(), z.union([all, z.record(z.string(), all)])),
  permission_groups: z.array(z.strictObject({ id: identifier })).min(1),
})

export const cloudflare = definePreset({
  name: 'cloudflare',
  summary: 'A Cloudflare API token, of an account or a user.',
  keys: {
    account: identifier.optional().describe("The account's id. Without it, tokens belong to the user."),
    token: secretRef.describe('A token that may edit API tokens.'),
    policies: z.array(policy).min(1).describe("As in Cloudflare's API."),
    ttl: ttl.optional().describe('How long a token lasts; for ever by default.'),
    endpoint: endpoint().optional().describe('https://api.cloudflare.com by default.'),
  },
  root: '/client/v4',
  calls({ account, token, policies, ttl, endpoint = 'https://api.cloudflare.com' }) {
    const tokens = account ? path`/accounts/${account}/tokens` : '/user/tokens'
    const body = { name: { insert: 'name' }, policies, expires_on: ttl && { insert: 'expiry_time' } }
    const pages = { type: 'number', parameter: 'page' } as const
    return {
      endpoint,
      ttl,
      auth: { token },
      issue: { path: tokens, body, value: '/result/value', id: '/result/id', expiry: '/result/expires_on' },
      list: { path: `${tokens}?per_page=50`, items: '/result', id: '/id', name: '/name', pages },
      revoke: { path: `${tokens}/{id}` },
      verify: { path: `${tokens}/verify`, expect: { '/result/status': 'active' } },
    }
  },
})
