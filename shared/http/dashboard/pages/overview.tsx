import type { FC } from 'hono/jsx'
import type { JSX } from 'hono/jsx/jsx-runtime'
import { DAY } from '../../../core/duration.ts'
import { SEVERITIES, type Severity } from '../../../core/finding.ts'
import { plural, someOf } from '../../../core/text.ts'
import type { Engine } from '../../../engine/engine.ts'
import { latestHeals } from '../../../usecases/queries/heals.ts'
import { dailyCounts, history } from '../../../usecases/queries/history.ts'
import { type Standings, standings } from '../../../usecases/queries/standings.ts'
import { link } from '../links.ts'
import { Action } from '../parts/actions.tsx'
import { Attention } from '../parts/attention.tsx'
import { Chart } from '../parts/chart.tsx'
import { HealList } from '../parts/heals.tsx'
import { Quarantines } from '../parts/incident.tsx'
import { Card, Empty, Layout } from '../parts/layout.tsx'
import { EventList } from '../parts/lists.tsx'
import { Requests } from '../parts/requests.tsx'
import { Targets } from '../parts/targets.tsx'
import { count, label } from '../parts/text.tsx'
import type { View } from '../view.ts'

const CHART_DAYS = 30
const HEAL_DAYS = 7
const HEALS_SHOWN = 5
const EVENTS_SHOWN = 8

export async function overviewPage(engine: Engine, view: View): Promise<JSX.Element> {
  const [state, desired, heals, days, { events }] = await Promise.all([
    standings(engine),
    engine.declared.load(),
    latestHeals(engine, HEALS_SHOWN, HEAL_DAYS * DAY),
    dailyCounts(engine, CHART_DAYS),
    history(engine, { limit: EVENTS_SHOWN }),
  ])
  const { summary, targets, resources, pause, pauses, requests, undelivered } = state
  const staying = pauses.flatMap(({ target }) => target ?? [])
  const inSync = resources.filter(({ standing }) => standing.state === 'in_sync').length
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
      lead={`${count(inSync)} of ${plural(resources.length, 'resource')} in sync, on ${plural(targets.length, 'target')}${silenced}`}
      actions={actions}
    >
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
      <Quarantines quarantines={state.quarantines} now={view.now} />
      <Requests requests={requests} now={view.now} />
      <Targets view={view} status={state} desired={desired} />
      <div class="columns">
        <div class="stack">
          <Attention status={state} now={view.now} />
          <Card title="Healed lately" aside={<span class="muted">Last {HEAL_DAYS} days</span>}>
            {heals.length > 0 ? <HealList heals={heals} now={view.now} /> : <Empty>Nothing was.</Empty>}
          </Card>
        </div>
        <Card title="Recent activity" aside={<a href="/history">History</a>}>
          {events.length > 0 ? <EventList events={events} now={view.now} brief /> : <Empty>Nothing yet.</Empty>}
        </Card>
      </div>
      <Card title="Findings per day" aside={<span class="muted">Last {CHART_DAYS} days, UTC</span>}>
        <Chart days={days} />
      </Card>
    </Layout>
  )
}

function verdict({ summary: { drift }, standing: { state }, targets }: Standings): string {
  if (drift > 0) return `${plural(drift, 'finding')} ${drift === 1 ? 'needs' : 'need'} attention`
  if (state === 'needs_attention') return 'Not everything is in sync'
  if (state !== 'unknown') return state === 'noted' ? 'Nothing needs attention' : 'Everything is as declared'
  const isNew = targets.every(({ lastScan, standing }) => !lastScan && !standing.checked_at)
  return isNew ? 'Waiting for a first scan' : 'Not everything has been checked'
}

const Tile: FC<{ severity: Severity; total: number }> = ({ severity, total }) => (
  <a class={`card tile ${severity} ${total > 0 ? 'some' : 'none'}`} href={link('/findings', { severity })}>
    <span>{label(severity)}</span>
    <strong>{count(total)}</strong>
  </a>
)
