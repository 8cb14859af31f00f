import { type Refusal, refuse } from '../server/refusal.ts'
import { rootApp } from '../server/service.ts'
import { agents } from './agents.ts'
import { credentials } from './credentials.ts'
import { deployments } from './deployments.ts'
import { environments } from './environments.ts'
import { files } from './files.ts'
import { memoryStores } from './memory-stores.ts'
import { runs } from './runs.ts'
import { sessions } from './sessions.ts'
import { skills } from './skills.ts'
import { vaults } from './vaults.ts'
import type { Workspace } from './workspace.ts'

export const api = rootApp<{ workspace: Workspace }>()
  .route('/v1/agents', agents)
  .route('/v1/environments', environments)
  .route('/v1/vaults', vaults)
  .route('/v1/vaults', credentials)
  .route('/v1/memory_stores', memoryStores)
  .route('/v1/skills', skills)
  .route('/v1/files', files)
  .route('/v1/deployments', deployments)
  .route('/v1/deployment_runs', runs)
  .route('/v1/sessions', sessions)
  .on(['PUT', 'PATCH'], '/v1/*', ({ req }) => refuse(405, `${req.method} is not allowed; updates use POST`))
  .on('DELETE', ['/v1/agents/:id', '/v1/deployments/:id'], () => refuse(405, 'this can be archived, but not deleted'))

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
}

export function errorBody({ status, message, extras }: Refusal, headers: Record<string, string>): unknown {
  const type = ERROR_TYPES[status] ?? (status >= 500 ? 'api_error' : 'invalid_request_error')
  const details = extras.code && { error_code: extras.code }
  return { type: 'error', error: { type, message, details }, request_id: headers['request-id'] }
}
