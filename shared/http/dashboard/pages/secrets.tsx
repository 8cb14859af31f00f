import type { JSX } from 'hono/jsx/jsx-runtime'
import { plural } from '../../../core/text.ts'
import type { Engine } from '../../../engine/engine.ts'
import { STATES } from '../../../usecases/queries/standing/standing.ts'
import { standings } from '../../../usecases/queries/standings.ts'
import { filterSecrets, secretFilter } from '../../filters.ts'
import { parseInput } from '../../input.ts'
import { Rotate } from '../parts/actions.tsx'
import { ConsumerCount, Consumers } from '../parts/consumers.tsx'
import { Empty, Layout } from '../parts/layout.tsx'
import { Choice, Filters, NoMatch, Pager, slice } from '../parts/listing.tsx'
import { Checked, Reasons, StandingBadge, stateName } from '../parts/standing.tsx'
import { AddressLink } from '../parts/text.tsx'
import { Axis, reachOf, Timeline } from '../parts/timeline.tsx'
import type { View } from '../view.ts'

const CONSUMERS_SHOWN = 3

export async function secretsPage(engine: Engine, view: View): Promise<JSX.Element> {
  const [{ secrets }, desired] = await Promise.all([standings(engine), engine.declared.load()])
  const shown = slice(filterSecrets(secrets, parseInput(secretFilter, view.query)), view)
  const reach = reachOf(shown.items, view.now)
  const legend = (
    <p class="legend">
      <span class="age">Age</span>
      <span class="rotation">Next rotation</span>
      <span class="expiry">Expiry</span>
    </p>
  )
  return (
    <Layout
      view={view}
      title="Secrets"
      lead={`${plural(secrets.length, 'secret')}, whose values stay in the secret store`}
      actions={legend}
    >
      <Filters view={view} hint="Search secrets, issuers and consumers">
        <Choice view={view} name="standing" all="Any state" options={STATES} show={stateName} />
        <Choice view={view} name="bundle" all="Any bundle" options={secrets.map(({ bundle }) => bundle)} />
      </Filters>
      <div class="card">
        {shown.total === 0 && (secrets.length > 0 ? <NoMatch view={view} /> : <Empty>No secret is declared.</Empty>)}
        {shown.total > 0 && (
          <ul class="rows secrets">
            <li class="labels" aria-hidden="true">
              <span>Secret</span>
              <Axis reach={reach} />
              <span>Consumers</span>
            </li>
            {shown.items.map((secret) => (
              <li>
                <div>
                  <AddressLink address={secret.address} />
                  <p class="muted">
                    <StandingBadge standing={secret.standing} inSync="current" /> {secret.issuer ?? 'supplied'}
                    {secret.generation > 0 && ` · generation ${secret.generation}`}
                  </p>
                </div>
                <Timeline secret={secret} reach={reach} now={view.now} />
                <p class="muted">
                  <ConsumerCount consumers={secret.consumers} />
                  <br />
                  <Checked standing={secret.standing} now={view.now} />
                </p>
                <Rotate view={view} desired={desired} secret={secret} look="small" />
                {secret.standing.state !== 'in_sync' && (
                  <div class="why">
                    <Reasons reasons={secret.standing.reasons} now={view.now} />
                    <Consumers consumers={secret.consumers} shown={CONSUMERS_SHOWN} now={view.now} onlyFaulty />
                  </div>
                )}
              </li>
            ))}
          </ul>
        )}
      </div>
      <Pager view={view} of={shown} />
    </Layout>
  )
}
