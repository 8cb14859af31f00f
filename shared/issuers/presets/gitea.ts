import { endpoint } from '../../core/http.ts'
import { secretRef } from '../../core/placeholder.ts'
import { definePreset, identifier, path, scopes } from '../api/preset.ts'

export const gitea = definePreset({
  name: 'gitea',
  summary: 'An access token of a Gitea or Forgejo user.',
  keys: {
    endpoint: endpoint().describe("The server's address."),
    user: identifier,
    password: secretRef.describe("The user's password, or a token of theirs with the scope `all`."),
    scopes,
  },
  root: '/api/v1',
  calls({ endpoint, user, password, scopes }) {
    const tokens = path`/users/${user}/tokens`
    return {
      endpoint,
      auth: { username: user, password },
      issue: { path: tokens, body: { name: { insert: 'name' }, scopes }, value: '/sha1', id: '/id' },
      list: { path: `${tokens}?limit=50`, id: '/id', name: '/name', pages: { type: 'number', parameter: 'page' } },
      revoke: { path: `${tokens}/{id}` },
      // It needs no scope, and refuses a token that is not known.
      verify: { path: '/version' },
    }
  },
})
