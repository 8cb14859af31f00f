import { Alerts } from './checks/alerts.ts'
import type { Check, Request } from './checks/check.ts'
import { Permissions } from './checks/permissions.ts'
import { Quarantines } from './checks/quarantines.ts'
import { Removals } from './checks/removals.ts'
import { Requests } from './checks/requests.ts'
import { Secrets } from './checks/secrets.ts'
import { Standings } from './checks/standings.ts'
import type { Row } from './platforms.ts'
import { Revisions } from './revisions.ts'
import type { Worker } from './scheduler.ts'
import type { Simulation } from './simulation.ts'

/** Shows each check what the stand-ins and the bucket were sent, and keeps the facts that they share. */
export class Oracle {
  /** Each is `promise: what happened`. */
  readonly violations: string[] = []
  /** Every secret value, and who first had it. */
  readonly values = new Map<string, { at: number; by?: Worker }>()
  /** The resources that have been archived or deleted, by anyone. */
  readonly ended = new Set<string>()
  readonly handedOver = new Set<string>()
  /** Those that may be only matched by name, until a person takes them over. */
  readonly unbound = new Set<string>()
  /** The parts of the state that have been put back, or lost for good. */
  readonly lost = new Set<'targets' | 'bundles' | 'service' | 'key'>()
  /** The tokens that nothing may tell of any more, as when neither a restored page nor the store has them. */
  readonly untraceable = new Set<string>()
  /** When the bucket and the store were last put back together. */
  restoredAt = 0
  wasSkewed = false

  readonly revisions: Revisions
  readonly alerts: Alerts
  readonly permissions: Permissions
  readonly quarantines: Quarantines
  readonly removals: Removals
  readonly requests: Requests
  readonly secrets: Secrets
  readonly standings: Standings
  readonly #checks: Check[]

  constructor(private readonly simulation: Simulation) {
    this.revisions = new Revisions(simulation.scheduler, simulation.project)
    this.alerts = new Alerts(simulation)
    this.permissions = new Permissions(simulation)
    this.quarantines = new Quarantines(simulation)
    this.removals = new Removals(simulation)
    this.requests = new Requests(simulation)
    this.secrets = new Secrets(simulation)
    this.standings = new Standings(simulation)
    this.#checks = [
      this.standings,
      this.quarantines,
      this.permissions,
      this.removals,
      this.secrets,
      this.alerts,
      this.requests,
    ]
  }

  fail(promise: string, detail: string) {
    this.violations.push(`${promise}: ${detail}`)
  }

  /**
   * An overwrite that follows a delivery whose reply was never recorded looks just like that delivery. And a sealed value
   * has no marker, to tell of a delivery that a restore has lost.
   */
  isMasked({ id, holds }: Row) {
    const by = this.secrets.deliveredBy.get(id)
    return id === 'sealed' ? by?.startedAt < this.restoredAt : holds === 'overwritten' && by?.metFault
  }

  /** Takes note of a secret value, or of each one in a JSON object. */
  learn(value: string, by?: Worker) {
    for (const part of value.startsWith('{') ? Object.values(JSON.parse(value)) : [value]) {
      if (!this.values.has(part)) this.values.set(part, { at: this.simulation.scheduler.time, by })
    }
  }

  shown(place: string, text: string) {
    if (this.#hasValue(text)) this.fail('secrecy', `a value is in ${place}`)
  }

  saved(key: string, text: string, by: Worker) {
    this.shown(`the bucket, at ${key}`, text)
    if (!/^(ledger\/(damaged|chunks)|status\/progress)\//.test(key))
      for (const check of this.#checks) check.saved?.(key, text, by)
  }

  rewound(key: string, page: object | undefined) {
    for (const check of this.#checks) check.rewound?.(key, page)
  }

  unfinished() {
    return this.#checks.flatMap((check) => check.unfinished?.() ?? [])
  }

  async watch(request: Request, send: () => Promise<Response>) {
    const { platforms, project, count } = this.simulation
    const { worker, method, path, body } = request
    if (path.startsWith('/sink/')) {
      this.shown('an alert', body)
      for (const check of this.#checks) check.alerted?.(worker, body)
      return new Response('ok')
    }
    if (method === 'GET') {
      const row = platforms.rows.find((candidate) => candidate.path === path)
      if (row) for (const check of this.#checks) check.read?.(request, row)
      return send()
    }
    const session = path.startsWith('/v1/sessions/') && platforms.session(path.split('/')[3])
    if (session) for (const check of this.#checks) check.toSession?.(request, session)
    const before = platforms.rows
    const working = [...this.values.keys()].filter((value) => platforms.accepts(value))
    const response = await send()
    if (!response.ok) return response
    platforms.changed(path)
    this.#wrote(request, before, platforms.rows)
    for (const value of working.filter((value) => !platforms.accepts(value)))
      for (const check of this.#checks) check.revoked?.(worker, value)

    const text = await response.text()
    const issued = text.match(/"(?:token|access_token|value)":"([^"]+)"/)?.[1]
    if (issued) this.learn(issued, worker)
    if (issued) count(`value issued by ${project.source}`)
    return new Response(text || null, response)
  }

  #wrote(request: Request, before: Row[], after: Row[]) {
    const path = request.path.replace(/\/(archive|pause|unpause)$/, '')
    const old = before.find((row) => row.path === path)
    const created = after.find(({ id }) => !before.some((row) => row.id === id))
    const row = created ?? after.find(({ id }) => id === old?.id)
    const { name } = row ?? old ?? {}
    if (!name) return
    const write = { ...request, name, old, row, before, after, carriesSecret: this.#hasValue(request.body) }
    for (const check of this.#checks) check.wrote?.(write)
  }

  #hasValue(text: string) {
    for (const value of this.values.keys()) if (text.includes(value)) return true
    return false
  }
}
