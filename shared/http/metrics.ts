import { Hono } from 'hono'
import { Counter, Gauge, Histogram, Registry } from 'prom-client'
import { millisecondsSince } from '../core/clock.ts'
import { SECOND } from '../core/duration.ts'
import { FINDING_TYPES, SEVERITIES } from '../core/finding.ts'
import type { Fetch } from '../core/http.ts'
import { type Measurements, measurements } from '../usecases/queries/measurements.ts'
import type { Env } from './context.ts'
import { authenticate } from './tokens.ts'

/** Counts the requests that this process sends to the platforms. Each try of a request counts. */
export class RequestMetrics {
  readonly registry = new Registry()
  readonly #requests = new Counter({
    name: 'driftwarden_platform_requests_total',
    help: 'Requests from this process to a target. The status is "none" where no reply came.',
    labelNames: ['target', 'method', 'status'],
    registers: [this.registry],
  })
  readonly #durations = new Histogram({
    name: 'driftwarden_platform_request_duration_seconds',
    help: 'How long a target took to begin its reply.',
    labelNames: ['target'],
    buckets: [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
    registers: [this.registry],
  })

  counted(target: string, fetch: Fetch): Fetch {
    return async (url, init) => {
      const stopTimer = this.#durations.startTimer({ target })
      let status = 'none'
      try {
        const response = await fetch(url, init)
        status = String(response.status)
        return response
      } finally {
        stopTimer()
        this.#requests.inc({ target, method: init?.method?.toUpperCase() ?? 'GET', status })
      }
    }
  }
}

/** Prometheus text. Only `serve` imports this file, so no function's bundle holds the library. */
export function metrics(requests: RequestMetrics, signInToken: string | undefined): Hono<Env> {
  return new Hono<Env>().get('/metrics', async (c) => {
    await authenticate(c, signInToken)
    const measured = await measurements(c.var.engine)
    const now = c.var.engine.clock.now()
    // A new registry for each scrape, so that a target or secret that is gone leaves no series behind.
    const registry = Registry.merge([requests.registry])
    addFindings(registry, measured)
    addTargets(registry, measured, now)
    addSecrets(registry, measured, now)
    addDestinations(registry, measured)
    return c.body(await registry.metrics(), 200, { 'content-type': registry.contentType })
  })
}

function addFindings(registry: Registry, { findings, targets }: Measurements): void {
  const settings = { labelNames: ['target', 'type', 'severity'], registers: [registry] }
  const open = new Gauge({ name: 'driftwarden_findings', help: 'Open findings that are not silenced.', ...settings })
  const silenced = new Gauge({ name: 'driftwarden_silenced_findings', help: 'Silenced findings.', ...settings })
  // With the zeros, a query can tell "no findings" from "no data".
  for (const target of ['', ...targets.map(({ name }) => name)])
    for (const type of FINDING_TYPES) for (const severity of SEVERITIES) open.set({ target, type, severity }, 0)
  for (const { target, type, severity, silenced_until } of findings)
    (silenced_until ? silenced : open).inc({ target, type, severity })
}

function addTargets(registry: Registry, { targets }: Measurements, now: Date): void {
  const gauge = gaugesOf(registry, targets, ['target'], ({ name }) => [name])
  gauge('scan_age_seconds', 'Time since the last scan that could read the target; +Inf if none has.', ({ readAt }) =>
    readAt ? secondsSince(readAt, now) : Number.POSITIVE_INFINITY,
  )
  gauge('scan_stale_after_seconds', "The target's stale_after.", ({ staleAfterMs }) => staleAfterMs / SECOND)
  gauge(
    'scan_duration_seconds',
    'How long the last full scan took.',
    ({ lastScan }) => lastScan && secondsSince(lastScan.startedAt, new Date(lastScan.finishedAt)),
  )
  gauge(
    'target_readable',
    '1 if the last scan could read the target.',
    ({ lastScan }) => lastScan && Number(lastScan.readable),
  )
  gauge('target_paused', '1 while unattended writes are paused.', ({ paused }) => Number(paused))
}

function addSecrets(registry: Registry, { secrets }: Measurements, now: Date): void {
  const labelNames = ['bundle', 'secret']
  const rotations = new Counter({
    name: 'driftwarden_rotations_total',
    help: 'Times that a value was made current: issued, supplied, rolled back to or sent again.',
    labelNames,
    registers: [registry],
  })
  for (const { bundle, name, generation } of secrets) rotations.labels(bundle, name).inc(generation)

  const gauge = gaugesOf(registry, secrets, labelNames, ({ bundle, name }) => [bundle, name])
  const timestamp = (time?: string): number | undefined => (time ? Date.parse(time) / SECOND : undefined)
  gauge('rotation_failures', 'Rotations that have failed since the last new value.', ({ failures }) => failures)
  gauge('rotation_due_timestamp_seconds', 'When the next rotation is due.', (secret) => timestamp(secret.nextRotation))
  gauge('secret_age_seconds', 'The age of the current value.', ({ createdAt }) =>
    createdAt ? secondsSince(createdAt, now) : undefined,
  )
  gauge('secret_expiry_timestamp_seconds', 'When the current value expires.', ({ expiresAt }) => timestamp(expiresAt))
  gauge(
    'secret_consumers_behind',
    'Consumers that do not hold the current value.',
    ({ consumers }) => consumers.filter(({ behind }) => behind).length,
  )
}

function addDestinations(registry: Registry, { destinations }: Measurements): void {
  const gauge = gaugesOf(registry, destinations, ['destination'], ({ name }) => [name])
  gauge('undelivered_alerts', 'Events that the destination has yet to take.', ({ undelivered }) => undelivered)
  gauge('refused_alerts', 'Events that the destination refused, which wait for redrive.', ({ refused }) => refused)
}

/** Gives a function that adds a gauge, with one series for each subject that has a value. */
function gaugesOf<T>(
  registry: Registry,
  subjects: readonly T[],
  labelNames: string[],
  labelsOf: (subject: T) => string[],
): (name: string, help: string, read: (subject: T) => number | undefined) => void {
  return (name, help, read) => {
    const gauge = new Gauge({ name: `driftwarden_${name}`, help, labelNames, registers: [registry] })
    for (const subject of subjects) {
      const value = read(subject)
      if (value !== undefined) gauge.labels(...labelsOf(subject)).set(value)
    }
  }
}

function secondsSince(time: string, now: Date): number {
  return Math.max(0, millisecondsSince(time, now)) / SECOND
}
