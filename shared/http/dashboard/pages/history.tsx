import type { JSX } from 'hono/jsx/jsx-runtime'
import type { Engine } from '../../../engine/engine.ts'
import { history } from '../../../usecases/queries/history.ts'
import { link } from '../links.ts'
import { Empty, Layout } from '../parts/layout.tsx'
import { Filters } from '../parts/listing.tsx'
import { EventList } from '../parts/lists.tsx'
import type { View } from '../view.ts'

const EVENTS_SHOWN = 50

export async function historyPage(engine: Engine, view: View): Promise<JSX.Element> {
  const address = view.query.address?.trim() || undefined
  const { events, cursor } = await history(engine, { address, limit: EVENTS_SHOWN, cursor: view.query.cursor })
  return (
    <Layout view={view} title="History" lead="What was found and what was done, newest first">
      <Filters view={view} name="address" hint="A target, or a whole address" />
      <div class="card">
        {events.length > 0 && <EventList events={events} now={view.now} />}
        {events.length === 0 && <Empty>{cursor ? 'Nothing in this stretch of the history.' : 'No events.'}</Empty>}
      </div>
      <nav class="pager" aria-label="Pages">
        {view.query.cursor && (
          <a class="button small" href={link(view.path, { address })}>
            Newest
          </a>
        )}
        {cursor && (
          <a class="button small" rel="next" href={link(view.path, { address, cursor })}>
            Older
          </a>
        )}
      </nav>
    </Layout>
  )
}
