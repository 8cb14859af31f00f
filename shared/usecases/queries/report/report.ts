import { parseAddress, SECRET_KIND } from '../../../core/address.ts'
import type { DesiredState } from '../../../core/desired-state.ts'
import { UserError } from '../../../core/errors.ts'
import { type DriftEvent, isFindingEvent } from '../../../core/event.ts'
import { assertBundleExists, type Engine, SERVICE_ACTOR, targetsOf } from '../../../engine/engine.ts'
import type { DamagedPage } from '../../../ledger/damage.ts'
import { openFindings } from '../../../ledger/journal.ts'
import { oldestFirst, walkHistory } from '../history.ts'
import { EVERYTHING, notBefore, renamesOf } from '../history-search.ts'
import { type DriftEntry, driftEntries, isDealtWith } from './drift.ts'
import { type ScanGap, scanGaps } from './scan-gaps.ts'
import { type SecretEntry, secretEntries } from './secrets.ts'

export interface ReportQuery {
  since: Date
  bundle?: string
}

/** Something that a person, or a holder of an API token, did. */
export interface ActionEntry {
  at: string
  actor: string
  action: string
  address: string
  failed: boolean
  message: string
}

/** It is also what `report --json` prints. Each list is whole, and what has a time comes oldest first. */
export interface AuditReport {
  since: string
  until: string
  bundle: string | null
  summary: {
    secrets: number
    secrets_on_time: number
    secrets_late: number
    secrets_without_schedule: number
    drift: number
    drift_dealt_with: number
    scan_gaps: number
  }
  /** Why the report may lack something. */
  warnings: string[]
  secrets: SecretEntry[]
  drift: DriftEntry[]
  scan_gaps: ScanGap[]
  actions: ActionEntry[]
}

/** From the history, the ledger and the log of scans. It calls no platform, reads no secret and records nothing. */
export async function auditReport(engine: Engine, { bundle, ...query }: ReportQuery): Promise<AuditReport> {
  const period = { since: query.since.toISOString(), until: engine.clock.now().toISOString() }
  if (query.since > new Date(period.until))
    throw new UserError(`${period.since} is in the future: start the report at an earlier time`)
  const desired = await engine.declared.load()
  assertBundleExists(desired.config, bundle)
  const { sound: pages, damaged } = await engine.ledger.pages()
  const events = await eventsSince(engine, period.since)

  const secrets = await secretEntries(engine, {
    ...period,
    bundle,
    desired,
    events,
    renames: renamesOf(desired, pages),
  })
  const open = [...pages.values()].flatMap(openFindings)
  const drift = driftEntries({ ...period, desired, events, open }).filter(
    (one) => one.bundle === (bundle ?? one.bundle),
  )
  const gaps = await scanGaps(engine, targetsOf(desired.config, bundle), period)
  const actions = actionsIn(events.filter((event) => bundle === undefined || mayConcern(desired, bundle, event)))

  const count = (...statuses: SecretEntry['status'][]): number =>
    secrets.filter(({ status }) => statuses.includes(status)).length
  const summary = {
    secrets: secrets.length,
    secrets_on_time: count('on_time'),
    secrets_late: count('overdue', 'was_late'),
    secrets_without_schedule: count('no_schedule'),
    drift: drift.length,
    drift_dealt_with: drift.filter(isDealtWith).length,
    scan_gaps: gaps.length,
  }
  const warnings = warningsOf(desired, damaged)
  return { ...period, bundle: bundle ?? null, summary, warnings, secrets, drift, scan_gaps: gaps, actions }
}

/** Oldest first, and without their diffs, which are most of a history's size. */
async function eventsSince(engine: Engine, since: string): Promise<DriftEvent[]> {
  const kept: DriftEvent[][] = []
  for await (const { events } of walkHistory(engine, notBefore(since, EVERYTHING))) kept.push(events.map(withoutDiff))
  return kept.flat().sort(oldestFirst)
}

function withoutDiff(event: DriftEvent): DriftEvent {
  if (!isFindingEvent(event)) return event
  const changes = event.data.changes.map(({ path }) => ({ path, declared: null, live: null }))
  return { ...event, data: { ...event.data, changes } }
}

function actionsIn(events: readonly DriftEvent[]): ActionEntry[] {
  return events.flatMap((event) => {
    if (isFindingEvent(event) || event.data.actor === SERVICE_ACTOR) return []
    const { actor, action, address, message } = event.data
    return { at: event.time, actor, action, address, failed: event.type.endsWith('.failed'), message }
  })
}

/** What names no bundle, such as a pause, may concern any. */
function mayConcern({ resources }: DesiredState, bundle: string, { subject, data }: DriftEvent): boolean {
  const { scope, kind } = parseAddress(subject)
  return bundle === (data.bundle ?? (kind === SECRET_KIND ? scope : resources.get(subject)?.bundle) ?? bundle)
}

function warningsOf({ broken, configProblems }: DesiredState, damaged: readonly DamagedPage[]): string[] {
  const refused = [...(configProblems.length > 0 ? ['driftwarden.yaml'] : []), ...broken.keys()]
  return [
    ...damaged.map(({ page }) => `The ledger's page ${page} is damaged, so what it holds is missing here.`),
    ...refused.map((name) => `${name} has problems, so this goes by its last good revision, if it has one.`),
  ]
}
