import type { JSX } from 'hono/jsx/jsx-runtime'
import { plural } from '../../../core/text.ts'
import type { Engine } from '../../../engine/engine.ts'
import { isNews, STATES } from '../../../usecases/queries/standing/standing.ts'
import { standings } from '../../../usecases/queries/standings.ts'
import { filterResources, resourceFilter } from '../../filters.ts'
import { parseInput } from '../../input.ts'
import { Empty, Layout } from '../parts/layout.tsx'
import { Choice, Filters, NoMatch, Pager, slice } from '../parts/listing.tsx'
import { Reasons, StandingBadge, stateName } from '../parts/standing.tsx'
import { AddressLink, count, Time } from '../parts/text.tsx'
import type { View } from '../view.ts'

export async function resourcesPage(engine: Engine, view: View): Promise<JSX.Element> {
  const { resources, targets } = await standings(engine)
  const shown = slice(filterResources(resources, parseInput(resourceFilter, view.query)), view)
  const every = (field: 'kind' | 'bundle'): string[] => [...new Set(resources.map((one) => one[field]))].sort()
  const share = shown.total < resources.length ? `${count(shown.total)} of ` : ''
  return (
    <Layout view={view} title="Resources" lead={`${share}${plural(resources.length, 'declared resource')}`}>
      <Filters view={view} hint="Search addresses and live ids">
        <Choice view={view} name="standing" all="Any state" options={STATES} show={stateName} />
        <Choice view={view} name="address" all="Any target" options={targets.map(({ name }) => name)} />
        <Choice view={view} name="kind" all="Any kind" options={every('kind')} />
        <Choice view={view} name="bundle" all="Any bundle" options={every('bundle')} />
      </Filters>
      <div class="card">
        {shown.total === 0 &&
          (resources.length > 0 ? <NoMatch view={view} /> : <Empty>Nothing is declared yet.</Empty>)}
        {shown.total > 0 && (
          <table>
            <thead>
              <tr>
                {['Address', 'State', 'Compared', 'Mode', 'Bundle', 'Live id'].map((name) => (
                  <th scope="col">{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {shown.items.map((resource) => (
                <tr>
                  <td>
                    <AddressLink address={resource.address} />
                  </td>
                  <td>
                    <StandingBadge standing={resource.standing} />
                    <Reasons reasons={resource.standing.reasons.filter(isNews)} now={view.now} />
                  </td>
                  <td>{resource.standing.checked_at && <Time at={resource.standing.checked_at} now={view.now} />}</td>
                  <td>{resource.mode}</td>
                  <td>{resource.bundle}</td>
                  <td class="id">{resource.id}</td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </div>
      <Pager view={view} of={shown} />
    </Layout>
  )
}
