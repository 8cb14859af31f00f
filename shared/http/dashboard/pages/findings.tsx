import type { JSX } from 'hono/jsx/jsx-runtime'
import { FINDING_TYPES, SEVERITIES } from '../../../core/finding.ts'
import { plural } from '../../../core/text.ts'
import type { Engine } from '../../../engine/engine.ts'
import { status } from '../../../usecases/queries/status.ts'
import { filterFindings, findingFilter } from '../../filters.ts'
import { parseInput } from '../../input.ts'
import { Empty, Layout } from '../parts/layout.tsx'
import { Choice, Filters, NoMatch, Pager, slice } from '../parts/listing.tsx'
import { FindingList } from '../parts/lists.tsx'
import { count, label } from '../parts/text.tsx'
import type { View } from '../view.ts'

export async function findingsPage(engine: Engine, view: View): Promise<JSX.Element> {
  const filter = parseInput(findingFilter, view.query)
  const [{ findings }, { targets, bundles }] = await Promise.all([status(engine, filter), engine.declared.config()])
  const shown = slice(filterFindings(findings, filter), view)
  const share = shown.total < findings.length ? `${count(shown.total)} of ` : ''
  const isFiltered = findings.length > 0 || filter.bundle !== undefined
  return (
    <Layout
      view={view}
      title="Findings"
      lead={`${share}${plural(findings.length, 'open finding')}, the most severe first`}
    >
      <Filters view={view} hint="Search addresses and messages">
        <Choice view={view} name="severity" all="Any severity" options={SEVERITIES.toReversed()} show={label} />
        <Choice view={view} name="type" all="Any type" options={FINDING_TYPES} show={label} />
        <Choice view={view} name="drift" all="Drift or not" options={['true', 'false']} show={driftName} />
        <Choice view={view} name="target" all="Any target" options={targets.keys()} />
        <Choice view={view} name="address" all="Any address" options={[]} />
        <Choice view={view} name="bundle" all="Any bundle" options={bundles.keys()} />
      </Filters>
      <div class="card">
        {shown.total > 0 && <FindingList findings={shown.items} now={view.now} />}
        {shown.total === 0 && (isFiltered ? <NoMatch view={view} /> : <Empty>No finding is open.</Empty>)}
      </div>
      <Pager view={view} of={shown} />
    </Layout>
  )
}

function driftName(choice: string): string {
  return choice === 'true' ? 'Counts as drift' : 'Silenced or info'
}
