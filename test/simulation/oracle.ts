import { isDeepStrictEqual } from 'node:util'
import type { Platforms, Row } from './platforms.ts'
import { type Declared, OVERLAP_MINUTES, type Project, RESOURCES } from './project.ts'
import { MINUTE, type Scheduler, type Worker } from './scheduler.ts'

// The safety promises, judged from what the stand-ins were sent and now hold. Nothing here comes from the engine.

const PRUNE_GRACE = 15 * MINUTE

interface Request {
  worker: Worker
  method: string
  path: string
  body: string
  stale?: boolean
}

interface Revision {
  from: number
  until: number
  declared: Map<string, Declared>
  broken: boolean
  /** It declares nothing, and was not said to be meant so. */
  blank: boolean
}

export class Oracle {
  /** Each is `promise: what happened`. */
  readonly violations: string[] = []
  /** The findings that were announced and not resolved, by id. */
  readonly open = new Map<string, { address: string; type: string; message: string }>()
  readonly refreshTokens = new Map<string, { to: string; by: Worker }>()
  /** Who last sent each consumer a secret, by its id. */
  readonly deliveredBy = new Map<string, Worker>()
  /** The resources that have been archived or deleted, by anyone. */
  readonly ended = new Set<string>()
  /** Set once anyone has passed `--recreate`, since what that replaces may be removed by a later run. */
  replacementAllowed = false
  pausedAt = Number.POSITIVE_INFINITY

  readonly #revisions: Revision[] = []
  readonly #values = new Map<string, { at: number; by?: Worker }>()
  /** When our write last took each value away from a consumer. */
  readonly #releasedAt = new Map<string, number>()
  readonly #revokedAt = new Map<string, number>()
  readonly #leaks: { by?: Worker; until: number }[] = []
  /** What each worker's latest direct read said of a destination. */
  readonly #sawRedirected = new Map<string, boolean>()
  readonly #events = new Map<string, string>()
  readonly #findings = new Set<string>()
  /** Nobody can tell whether a sealed value exists, so once its create has begun, any write to it is a delivery. */
  #sealingBegan = false

  constructor(
    private readonly scheduler: Scheduler,
    private readonly platforms: Platforms,
    private readonly project: Project,
    private readonly count: (what: string) => void,
  ) {}

  fail(promise: string, detail: string) {
    this.violations.push(`${promise}: ${detail}`)
  }

  pushed(declared: Map<string, Declared>, { broken = false, blank = false } = {}) {
    const from = this.scheduler.time
    if (this.#revisions.length > 0) this.#revisions.at(-1).until = from
    this.#revisions.push({ from, until: Number.POSITIVE_INFINITY, declared: new Map(declared), broken, blank })
  }

  /** Takes note of a secret value, or of each one in a JSON object. */
  learn(value: string, by?: Worker) {
    for (const part of value.startsWith('{') ? Object.values(JSON.parse(value)) : [value]) {
      if (!this.#values.has(part)) this.#values.set(part, { at: this.scheduler.time, by })
    }
  }

  shown(place: string, text: string) {
    for (const value of this.#values.keys()) if (text.includes(value)) this.fail('secrecy', `a value is in ${place}`)
  }

  saved(key: string, text: string) {
    this.shown(`the bucket, at ${key}`, text)
    this.#sealingBegan ||=
      key === 'ledger/targets/gateway.json' && Object.keys(JSON.parse(text).intents).join().includes('/sealed')
  }

  /**
   * The `revoke` command may take any value that exists before it ends, bar its own replacement: call the result then.
   * A request through the API has no worker yet, and may take what exists when the first value is revoked.
   */
  leakReported(by?: Worker) {
    const leak = { by, until: Number.POSITIVE_INFINITY }
    this.#leaks.push(leak)
    return () => {
      leak.until = this.scheduler.time
    }
  }

  isLeaked(value: string) {
    const known = this.#values.get(value)
    return this.#leaks.some(({ by, until }) => known && known.at <= until && (!by || known.by !== by))
  }

  async watch(request: Request, send: () => Promise<Response>) {
    const { worker, method, path, body, stale } = request
    if (path.startsWith('/sink/')) {
      this.#alerted(body)
      return new Response('ok')
    }
    if (method === 'GET') {
      const row = this.platforms.rows.find((candidate) => candidate.path === path)
      if (row) this.#sawRedirected.set(`${worker.name} ${row.id}`, row.redirected && !stale)
      return send()
    }
    const before = this.platforms.rows
    const working = [...this.#values.keys()].filter((value) => this.platforms.accepts(value))
    const response = await send()
    if (!response.ok) return response
    this.platforms.changed(path)
    this.#wrote(request, before, this.platforms.rows)
    for (const value of working) if (!this.platforms.accepts(value)) this.#revoked(worker, value)

    const text = await response.text()
    const issued = text.match(/"(?:token|access_token|value)":"([^"]+)"/)?.[1]
    if (issued) this.learn(issued, worker)
    if (issued) this.count(`value issued by ${this.project.source}`)
    return new Response(text || null, response)
  }

  #wrote(request: Request, before: Row[], after: Row[]) {
    const { worker, path, body } = request
    const old = before.find((row) => row.path === path || `${row.path}/archive` === path)
    const created = after.find(({ id }) => !before.some((row) => row.id === id))
    const removed = before.filter(({ id }) => !after.some((row) => row.id === id))
    const row = created ?? after.find(({ id }) => id === old?.id)
    const { name } = row ?? old ?? {}
    if (!name) return
    const carriesSecret = [...this.#values.keys()].some((value) => body.includes(value))

    if (!RESOURCES[name] || this.project.modeOf(name) === 'observe') this.fail('hands off', `${name} was written`)
    else if (!worker.command && (created || !carriesSecret) && !(name === 'sealed' && this.#sealingBegan)) {
      if (this.project.modeOf(name) !== 'auto') this.fail('hands off', `${name} is manual, and was written unattended`)
      if (worker.startedAt > this.pausedAt) this.fail('hands off', `${name} was written during a pause`)
    }
    if (created) this.#created(created, before)
    if (old && !row) this.#removed(request, old, removed)
    if (row && carriesSecret) this.#delivered(request, row, old)
    if (row && !created && !carriesSecret) this.count(worker.command ? 'updated by apply' : 'healed unattended')
  }

  #created({ name, url, uses }: Row, before: Row[]) {
    this.count(this.ended.has(name) ? 'made anew' : 'created')
    const isSame = (row: Row) => row.name === name && row.url === url && (!url || row.uses[0] === uses[0])
    if (before.some(isSame)) this.fail('no duplicate', `there are two of ${name}`)
  }

  #removed({ worker, method }: Request, row: Row, removed: Row[]) {
    const { name, url } = row
    const { command } = worker
    const { prune, recreate } = this.project.setup
    this.ended.add(name)
    this.count(command ? 'pruned by apply' : 'pruned unattended')
    if (removed.length > 1) this.fail('policy', `removing ${name} took others with it`)

    const isDropped = ({ declared, broken, blank }: Revision) =>
      !broken && !declared.has(name) && (!blank || command?.prune)
    const since = this.#revisions.find(({ declared, broken }) => !broken && !declared.has(name))?.from
    const mayPrune = command ? prune || command.prune : prune && this.scheduler.time - since >= PRUNE_GRACE
    const wasMoved = url && this.#revisions.some(({ declared }) => declared.has(name) && declared.get(name).url !== url)
    const isReplaced = wasMoved && (recreate || this.replacementAllowed || command?.prune)
    if (!(this.#seenBy(worker).some(isDropped) && mayPrune) && !isReplaced) this.fail('policy', `${name} was removed`)
    if (method === 'DELETE' && name !== 'route' && prune !== 'delete') this.fail('policy', `${name} was deleted`)
  }

  /** A worker may go by any revision that was the newest while it ran. */
  #seenBy({ startedAt }: Worker) {
    return this.#revisions.filter(({ until }) => until >= startedAt)
  }

  #delivered({ worker, body }: Request, row: Row, old: Row | undefined) {
    const { id, name, holds, refresh } = row
    this.count('secret delivered')
    this.deliveredBy.set(id, worker)
    if (old?.holds && old.holds !== holds) this.#releasedAt.set(old.holds, this.scheduler.time)
    // Only a delivery that was under way when a leak was reported may still carry the leaked value.
    const isExcused = this.isLeaked(holds) && worker.startedAt < this.#revokedAt.get(holds)
    if (this.#revokedAt.has(holds) && body.includes(holds) && !isExcused)
      this.fail('no outage', `${name} was sent a revoked value`)
    if (row.redirected) {
      if (this.#sawRedirected.get(`${worker.name} ${id}`) === false)
        this.count('limit: redirected after the direct read')
      else this.fail('destination', `${name} was sent a secret while redirected`)
    }
    if (refresh && body.includes(refresh)) {
      this.count('refresh token sent')
      const first = this.refreshTokens.get(refresh)
      const leftNoTrace = first?.by.metFault && !this.platforms.rows.some((other) => other.id === first.to)
      if (leftNoTrace) this.count('limit: refresh token sent again, its first holder gone unseen')
      else if (first) this.fail('send once', 'a refresh token was sent twice')
      this.refreshTokens.set(refresh, { to: id, by: worker })
    }
  }

  #revoked(worker: Worker, value: string) {
    const isUndeclared = this.#seenBy(worker).some(({ declared, broken }) => !broken && declared.size === 0)
    if (worker.command?.prune && isUndeclared && this.project.source === 'halos') return this.count('pruned by apply')
    this.#revokedAt.set(value, this.scheduler.time)
    if (this.isLeaked(value)) {
      const answered = this.#leaks.find(({ by, until }) => !by && until > this.scheduler.time)
      if (answered) answered.until = this.scheduler.time
      return this.count('leaked value revoked')
    }
    this.count(this.#releasedAt.has(value) ? 'old value revoked' : 'undelivered value revoked')
    const holder = this.platforms.rows.find(({ holds }) => holds === value)
    if (holder) this.fail('no outage', `${holder.name} holds a value that was revoked`)
    if (this.scheduler.time - this.#releasedAt.get(value) < OVERLAP_MINUTES * MINUTE) {
      this.fail('no outage', 'a value was revoked within its overlap')
    }
  }

  #alerted(body: string) {
    this.shown('an alert', body)
    const { id, type, source, data } = JSON.parse(body)
    if (this.#events.has(id)) {
      if (!isDeepStrictEqual(JSON.parse(this.#events.get(id)), JSON.parse(body)))
        this.fail('events', 'a redelivered event differs')
      return this.count('event redelivered')
    }
    this.#events.set(id, body)
    if (!type.startsWith('driftwarden.finding.')) return
    const verb = type.split('.')[2]
    const key = `${source} ${data.address} ${data.type}`
    this.count(`finding ${verb}`)
    if (verb === 'opened' ? this.#findings.has(data.id) : !this.open.has(data.id)) {
      this.fail('events', `${key} was ${verb} out of turn`)
    }
    if (verb === 'opened' && [...this.open.values()].some((other) => other.key === key)) {
      this.fail('events', `${key} is open twice`)
    }
    this.#findings.add(data.id)
    if (verb === 'resolved') this.open.delete(data.id)
    else this.open.set(data.id, { ...data, key })
  }
}
