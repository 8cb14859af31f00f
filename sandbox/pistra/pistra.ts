import { KEYS } from '../keys.ts'
import { bearerToken } from '../server/incoming.ts'
import { refuse } from '../server/refusal.ts'
import { type Call, caller, dispatch, type Service } from '../server/service.ts'
import { Journal, Table } from '../server/table.ts'
import { api, type Cluster } from './api.ts'

export interface Pistra {
  call: Call
  /** A source's YAML as stored. */
  document(source: string): string | undefined
  /** A value in the sealed store, which no route can read. */
  sealed(name: string): string | undefined
  /** While true, every route answers 501. */
  singleNode: boolean
  acceptToken(value: string): void
}

export function createPistra(isIssued: (token: string) => boolean): { service: Service; controls: Pistra } {
  const journal = new Journal()
  const cluster: Cluster = { sources: new Table(journal), sealed: new Map(), revision: 0 }
  const accepted = new Set<string>([KEYS.pistra])

  const service: Service = {
    journal,
    errorBody: ({ message }) => ({ error: message }),
    answer(request) {
      const token = bearerToken(request) ?? refuse(401, 'a bearer token is required')
      if (!accepted.has(token) && !isIssued(token)) refuse(401, 'invalid bearer token')
      if (controls.singleNode) refuse(501, 'configuration sources need a cluster; this node is served from its file')
      return dispatch(api, { request, cluster })
    },
  }
  const controls: Pistra = {
    call: caller(service, { authorization: `Bearer ${KEYS.pistra}` }),
    document: (source) => cluster.sources.get(source)?.document,
    sealed: (name) => cluster.sealed.get(name),
    singleNode: false,
    acceptToken: (value) => void accepted.add(value),
  }
  return { service, controls }
}
