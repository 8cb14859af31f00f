import type { FC } from 'hono/jsx'
import { timestampAfter } from '../../../core/clock.ts'
import { DAY } from '../../../core/duration.ts'
import type { View } from '../view.ts'
import { Choice } from './listing.tsx'

const dayOf = (time: string): string => time.slice(0, 10)

export const ReportDownload: FC<{ view: View; bundles: Iterable<string> }> = ({ view, bundles }) => (
  <>
    <button type="button" popovertarget="report">
      Audit report
    </button>
    <form id="report" popover="auto" role="dialog" aria-label="Audit report" method="get" action="/report">
      <h2>Audit report</h2>
      <p class="muted">Whether each secret was rotated on time, how drift was dealt with, and who did what.</p>
      <p class="actions">
        <label>
          Since{' '}
          <input
            type="date"
            name="since"
            value={dayOf(timestampAfter(view.now, -30 * DAY))}
            max={dayOf(view.now.toISOString())}
            required
          />
        </label>
        <select name="format" aria-label="Format">
          <option value="markdown">Markdown</option>
          <option value="csv">CSV</option>
          <option value="json">JSON</option>
        </select>
        <Choice view={view} name="bundle" all="All bundles" options={bundles} />
      </p>
      <div class="actions">
        <button type="button" popovertarget="report" popovertargetaction="hide">
          Close
        </button>
        <button type="submit" class="primary">
          Download
        </button>
      </div>
    </form>
  </>
)
