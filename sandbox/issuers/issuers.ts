import { createPublicKey } from 'node:crypto'
import type { Clock } from '../server/clock.ts'
import { bearerToken } from '../server/incoming.ts'
import { refuse } from '../server/refusal.ts'
import { dispatch, rootApp, type Service } from '../server/service.ts'
import { type GitHub, github } from './github.ts'
import { Grants } from './grants.ts'
import { oauth } from './oauth.ts'

/** An OAuth server for client credentials, and GitHub's installation tokens. The tokens of both last an hour. */
export interface Issuers {
  trustGithubApp(appId: string | number, publicKeyPem: string): void
  accepts(value: string): boolean
  /** The value of each token that is neither revoked nor expired. */
  live(): string[]
}

interface State extends GitHub {
  oauth: Grants
  verifies(value: string): boolean
}

const api = rootApp<State>()
  .route('/oauth', oauth)
  .route('/', github)
  .get('/verify', ({ env }) =>
    env.verifies(bearerToken(env.request) ?? '') ? Response.json({ ok: true }) : refuse(401, 'Bad credentials'),
  )

export function createIssuers(
  clock: Clock,
  acceptedElsewhere: (value: string) => boolean,
): { service: Service; controls: Issuers; acceptsOAuth(value: string): boolean } {
  const state: State = {
    clock,
    apps: new Map(),
    oauth: new Grants(clock, 'sandbox_oauth_'),
    github: new Grants(clock, 'ghs_'),
    verifies: (value) => controls.accepts(value) || acceptedElsewhere(value),
  }
  const controls: Issuers = {
    trustGithubApp: (appId, publicKeyPem) => void state.apps.set(String(appId), createPublicKey(publicKeyPem)),
    accepts: (value) => state.oauth.accepts(value) || state.github.accepts(value),
    live: () => [...state.oauth.live(), ...state.github.live()],
  }
  const service: Service = {
    answer: (request) => dispatch(api, { ...state, request }),
    // OAuth's errors have a code, and GitHub's only a message.
    errorBody: ({ message, extras }) =>
      extras.code ? { error: extras.code, error_description: message } : { message },
  }
  return { service, controls, acceptsOAuth: (value) => state.oauth.accepts(value) }
}
