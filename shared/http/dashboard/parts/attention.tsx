import type { FC } from 'hono/jsx'
import { isOutage } from '../../../usecases/queries/standing/standing.ts'
import type { Standings } from '../../../usecases/queries/standings.ts'
import { countsAsDrift } from '../../../usecases/queries/status.ts'
import { link } from '../links.ts'
import { Card } from './layout.tsx'
import { FindingList } from './lists.tsx'
import { Reasons } from './standing.tsx'

const FINDINGS_SHOWN = 5

/** An outage always has its place, however many findings outrank it: it may be hiding worse. */
export const Attention: FC<{ status: Standings; now: Date }> = ({ status: { findings, standing }, now }) => {
  const drift = findings.filter(countsAsDrift)
  const shown = [...drift.filter(isOutage), ...drift.filter((finding) => !isOutage(finding)).slice(0, FINDINGS_SHOWN)]
  if (shown.length + standing.reasons.length === 0) return null
  return (
    <Card title="Needs attention" aside={<a href={link('/findings')}>All findings</a>}>
      {standing.reasons.length > 0 && (
        <div class="body">
          <Reasons reasons={standing.reasons} now={now} />
        </div>
      )}
      <FindingList findings={shown} now={now} />
    </Card>
  )
}
