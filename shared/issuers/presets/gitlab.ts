import * as z from 'zod'
import { endpoint } from '../../core/http.ts'
import { secretRef } from '../../core/placeholder.ts'
import { definePreset, identifier, path, scopes, ttlUpTo } from '../api/preset.ts'

const ACCESS_LEVELS = { guest: 10, planner: 15, reporter: 20, developer: 30, maintainer: 40, owner: 50 }

export const gitlab = definePreset({
  name: 'gitlab',
  summary: 'A GitLab access token of a project or a group. Each is a bot user of its own.',
  keys: {
    project: identifier.optional().describe('Its id or path. Give this or `group`.'),
    group: identifier.optional(),
    token: secretRef.describe('A personal access token with the scope `api`.'),
    scopes,
    role: z.enum(['guest', 'planner', 'reporter', 'developer', 'maintainer', 'owner']),
    ttl: ttlUpTo('364d')
      .optional()
      .describe("How long a token lasts, rounded up to midnight UTC; GitLab's own limit by default."),
    endpoint: endpoint().optional().describe('https://gitlab.com by default.'),
  },
  fault: ({ project, group }) => (!project === !group ? 'give either `project` or `group`' : undefined),
  root: '/api/v4',
  calls({ project, group = '', token, scopes, role, ttl, endpoint = 'https://gitlab.com' }) {
    const tokens = project ? path`/projects/${project}/access_tokens` : path`/groups/${group}/access_tokens`
    const access_level = ACCESS_LEVELS[role]
    const body = { name: { insert: 'name' }, scopes, access_level, expires_at: ttl && { insert: 'expiry_date' } }
    const pages = { type: 'number', parameter: 'page' } as const
    return {
      endpoint,
      ttl,
      auth: { token, header: 'PRIVATE-TOKEN' },
      // Its `/rotate` would end the old token in the same call, and leave no overlap.
      issue: { path: tokens, body, value: '/token', id: '/id', expiry: '/expires_at' },
      list: { path: `${tokens}?state=active&per_page=100`, id: '/id', name: '/name', live: { '/active': true }, pages },
      revoke: { path: `${tokens}/{id}` },
      verify: { path: '/personal_access_tokens/self', header: 'PRIVATE-TOKEN', expect: { '/active': true } },
    }
  },
})
