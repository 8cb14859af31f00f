import type { JSX } from 'hono/jsx/jsx-runtime'
import type { Engine } from '../../../engine/engine.ts'
import { historyFilter } from '../../filters.ts'
import { fittingHistory } from '../../fitting-history.ts'
import { parseInput } from '../../input.ts'
import { link } from '../links.ts'
import { Empty, Layout } from '../parts/layout.tsx'
import { Filters } from '../parts/listing.tsx'
import { EventList, MAX_EVENT_BYTES } from '../parts/lists.tsx'
import { ReportDownload } from '../parts/report.tsx'
import type { View } from '../view.ts'

const EVENTS_SHOWN = 50

export async function historyPage(engine: Engine, view: View): Promise<JSX.Element> {
  const given = parseInput(historyFilter, view.query)
  const sought = { address: given.address?.trim() || undefined, q: given.q?.trim() || undefined }
  const query = { ...sought, limit: EVENTS_SHOWN, cursor: view.query.cursor }
  const { events, cursor } = await fittingHistory(engine, query, MAX_EVENT_BYTES)
  const { bundles } = await engine.declared.config()
  return (
    <Layout
      view={view}
      title="History"
      lead="What was found and what was done, newest first"
      actions={<ReportDownload view={view} bundles={bundles.keys()} />}
    >
      <Filters view={view} hint="A name, a target or an address" value={sought.q ?? sought.address} />
      <div class="card">
        {events.length > 0 && <EventList events={events} now={view.now} />}
        {events.length === 0 && <Empty>{cursor ? 'Nothing in this stretch of the history.' : 'No events.'}</Empty>}
      </div>
      <nav class="pager" aria-label="Pages">
        {view.query.cursor && (
          <a class="button small" href={link(view.path, sought)}>
            Newest
          </a>
        )}
        {cursor && (
          <a class="button small" rel="next" href={link(view.path, { ...sought, cursor })}>
            Older
          </a>
        )}
      </nav>
    </Layout>
  )
}
