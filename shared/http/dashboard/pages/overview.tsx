import type { FC } from 'hono/jsx'
import type { JSX } from 'hono/jsx/jsx-runtime'
import { SEVERITIES, type Severity } from '../../../core/finding.ts'
import { plural, someOf } from '../../../core/text.ts'
import type { Engine } from '../../../engine/engine.ts'
import { dailyCounts, history } from '../../../usecases/queries/history.ts'
import { serviceStatus } from '../../../usecases/queries/service-status.ts'
import { countsAsDrift, type Status } from '../../../usecases/queries/status.ts'
import { link } from '../links.ts'
import { Action } from '../parts/actions.tsx'
import { Chart } from '../parts/chart.tsx'
import { Card, Empty, Layout } from '../parts/layout.tsx'
import { EventList, FindingList } from '../parts/lists.tsx'
import { Requests } from '../parts/requests.tsx'
import { Targets } from '../parts/targets.tsx'
import { count, label, Time } from '../parts/text.tsx'
import type { View } from '../view.ts'

const CHART_DAYS = 30
const FINDINGS_SHOWN = 5
const EVENTS_SHOWN = 6

export async function overviewPage(engine: Engine, view: View): Promise<JSX.Element> {
  const [state, days, { events }] = await Promise.all([
    serviceStatus(engine),
    dailyCounts(engine, CHART_DAYS),
    history(engine, { limit: EVENTS_SHOWN }),
  ])
  const { summary, targets, findings, pause, pauses, requests, undelivered } = state
  const staying = pauses.flatMap(({ target }) => target ?? [])
  const pressing = findings.filter(countsAsDrift).slice(0, FINDINGS_SHOWN)
  const resources = targets.reduce((sum, { lastScan }) => sum + (lastScan?.resources ?? 0), 0)
  const silenced = summary.silenced > 0 ? ` · ${plural(summary.silenced, 'finding')} silenced` : ''
  const actions = (
    <>
      <Action view={view} name={pause ? 'resume' : 'pause'}>
        {pause ? `Resume all${staying.length > 0 ? ` but ${someOf(staying)}` : ''}` : 'Pause all'}
      </Action>
      <Action view={view} name="scan" look="primary">
        Scan all
      </Action>
    </>
  )
  return (
    <Layout
      view={view}
      title="Overview"
      heading={verdict(state)}
      lead={`${plural(resources, 'resource')} scanned on ${plural(targets.length, 'target')}${silenced}`}
      actions={actions}
    >
      {pauses.map(({ actor, at, target, reason }) => (
        <p class="notice low">
          {actor} paused {target ? `unattended writes to ${target}` : 'all unattended writes'}{' '}
          <Time at={at} now={view.now} />
          {reason ? `: ${reason}` : '.'}
        </p>
      ))}
      {undelivered > 0 && (
        <p class="notice low">
          {plural(undelivered, 'alert')} not yet delivered: held by a silence, or a destination is failing. To check,
          run <code>driftwarden doctor</code>.
        </p>
      )}
      <div class="tiles">
        {SEVERITIES.toReversed().map((severity) => (
          <Tile severity={severity} total={summary.by_severity[severity]} />
        ))}
      </div>
      <Requests requests={requests} now={view.now} />
      <Targets view={view} status={state} />
      <Card title="Findings per day" aside={<span class="muted">Last {CHART_DAYS} days, UTC</span>}>
        <Chart days={days} />
      </Card>
      <div class="columns">
        <Card title="Needs attention" aside={<a href="/findings">All findings</a>}>
          {pressing.length > 0 ? <FindingList findings={pressing} now={view.now} /> : <Empty>Nothing does.</Empty>}
        </Card>
        <Card title="Recent activity" aside={<a href="/history">History</a>}>
          {events.length > 0 ? <EventList events={events} now={view.now} brief /> : <Empty>Nothing yet.</Empty>}
        </Card>
      </div>
    </Layout>
  )
}

function verdict({ summary: { drift, silenced }, targets }: Status): string {
  if (drift > 0) return `${plural(drift, 'finding')} ${drift === 1 ? 'needs' : 'need'} attention`
  if (targets.some(({ lastScan }) => !lastScan)) return 'Waiting for a first scan'
  return silenced > 0 ? 'Nothing needs attention' : 'Everything is as declared'
}

const Tile: FC<{ severity: Severity; total: number }> = ({ severity, total }) => (
  <a class={`card tile ${severity} ${total > 0 ? 'some' : 'none'}`} href={link('/findings', { severity })}>
    <span>{label(severity)}</span>
    <strong>{count(total)}</strong>
  </a>
)
