import type { Row } from '../platforms.ts'
import { OVERLAP_MINUTES } from '../project.ts'
import { MINUTE, type Worker } from '../scheduler.ts'
import type { Simulation } from '../simulation.ts'
import type { Check, Request, Write } from './check.ts'

/** Promises 7, 8 and 12: what is sent where, and what is revoked when, whatever has become of the ledger. */
export class Secrets implements Check {
  readonly refreshTokens = new Map<string, { to: string; by: Worker }>()
  /** Who last sent each consumer a secret, by its id. */
  readonly deliveredBy = new Map<string, Worker>()
  /** When our write last took each value away from a consumer. */
  readonly #releasedAt = new Map<string, number>()
  #doomedEarlyBy = 0
  readonly #revokedAt = new Map<string, number>()
  /** Revoked before a bundle's page was put back. */
  readonly #forgotten = new Set<string>()
  readonly #leaks: { by?: Worker; until: number }[] = []
  /** What each worker's latest direct read said of a destination. */
  readonly #sawRedirected = new Map<string, boolean>()

  constructor(private readonly simulation: Simulation) {}

  /**
   * The `revoke` command may take any value that exists before it ends, bar its own replacement: call the result then.
   * A request through the API has no worker yet, and may take what exists when the first value is revoked.
   */
  leakReported(by?: Worker) {
    const leak = { by, until: Number.POSITIVE_INFINITY }
    this.#leaks.push(leak)
    return () => {
      leak.until = this.simulation.scheduler.time
    }
  }

  isLeaked(value: string) {
    const known = this.simulation.oracle.values.get(value)
    return this.#leaks.some(({ by, until }) => known && known.at <= until && (!by || known.by !== by))
  }

  read({ worker, stale }: Request, row: Row) {
    this.#sawRedirected.set(`${worker.name} ${row.id}`, row.redirected && !stale)
  }

  wrote(write: Write) {
    const { oracle, scheduler, count } = this.simulation
    const { worker, body, name, row, old, carriesSecret } = write
    if (!row || !carriesSecret) return
    const { id, holds, refresh } = row
    count('secret delivered')
    this.deliveredBy.set(id, worker)
    if (old?.holds && old.holds !== holds) this.#releasedAt.set(old.holds, scheduler.time)
    // Only a delivery that was under way when a leak was reported may still carry the leaked value.
    const isExcused = this.isLeaked(holds) && worker.startedAt < this.#revokedAt.get(holds)
    if (this.#revokedAt.has(holds) && body.includes(holds) && !isExcused) {
      if (this.#leftNoEvidence(write)) count('limit: a restore lost a revocation of which nothing tells')
      else oracle.fail('no outage', `${name} was sent a revoked value`)
    }
    if (row.redirected) {
      if (this.#sawRedirected.get(`${worker.name} ${id}`) === false) count('limit: redirected after the direct read')
      else oracle.fail('destination', `${name} was sent a secret while redirected`)
    }
    if (refresh && body.includes(refresh)) this.#sentRefreshToken(write)
  }

  /** A fast clock ends an overlap early, even if it is left to a later run to send the revocation. */
  saved(_key: string, text: string, by: Worker) {
    if (text.includes('"state":"doomed"')) this.#doomedEarlyBy = Math.max(this.#doomedEarlyBy, by.skew)
  }

  rewound(key: string) {
    if (key.startsWith('ledger/bundles/')) for (const value of this.#revokedAt.keys()) this.#forgotten.add(value)
  }

  revoked(worker: Worker, value: string) {
    const { oracle, platforms, project, scheduler, tally, count } = this.simulation
    if (worker.command?.prune && oracle.revisions.sawEmptied(worker) && project.source === 'halos')
      return count('pruned by apply')
    this.#revokedAt.set(value, scheduler.time)
    if (this.isLeaked(value)) {
      const answered = this.#leaks.find(({ by, until }) => !by && until > scheduler.time)
      if (answered) answered.until = scheduler.time
      return count('leaked value revoked')
    }
    count(this.#releasedAt.has(value) ? 'old value revoked' : 'undelivered value revoked')
    const holder = platforms.rows.find(({ holds }) => holds === value)
    // An undeclared token has no overlap any more, and a person may prune it under an orphan.
    const isPruned = worker.command?.prune && project.source === 'halos' && tally.has('step: abandonSecret')
    if (isPruned && !project.declared.has(holder?.name)) return
    // An orphan that its target's page has lost is a stranger's resource, as far as anything can tell.
    const bound = this.simulation.state.pages.flatMap(({ bindings }) =>
      Object.values(bindings).map(({ id }) => id.split('/').at(-1)),
    )
    if (holder && oracle.lost.has('targets') && !project.declared.has(holder.name) && !bound.includes(holder.id))
      return count('limit: revoked under a lost orphan')
    if (holder) oracle.fail('no outage', `${holder.name} holds a value that was revoked`)
    if (
      scheduler.time + Math.max(worker.skew, this.#doomedEarlyBy) - this.#releasedAt.get(value) <
      OVERLAP_MINUTES * MINUTE
    )
      oracle.fail('no outage', 'a value was revoked within its overlap')
  }

  /** The page that knew of it is gone, the store says that it is current, and no marker tells of another. */
  #leftNoEvidence({ row: { holds }, before }: Write) {
    const { state, project } = this.simulation
    const { current, versions } = state.store.secrets.get(project.location) ?? {}
    const isMarked = before.some((other) => other.name !== 'sealed' && other.holds && other.holds !== holds)
    return this.#forgotten.has(holds) && versions?.get(current).value.reveal() === holds && !isMarked
  }

  #sentRefreshToken({ worker, old, row: { id, refresh } }: Write) {
    const { oracle, platforms, count } = this.simulation
    count('refresh token sent')
    const first = this.refreshTokens.get(refresh)
    const isUnrecorded = first?.by.metFault || oracle.lost.has('targets')
    if (first && isUnrecorded && !platforms.rows.some((other) => other.id === first.to))
      count('limit: refresh token sent again, its first holder gone unseen')
    else if (first && oracle.lost.has('key')) count('limit: refresh token sent again, the key to its fingerprint lost')
    else if (first && oracle.lost.has('targets') && old?.refresh && old.refresh !== refresh)
      count('limit: refresh token sent again, older than the one that its marker tells of')
    else if (first) oracle.fail('send once', 'a refresh token was sent twice')
    this.refreshTokens.set(refresh, { to: id, by: worker })
  }
}
