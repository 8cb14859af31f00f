import type { FC } from 'hono/jsx'
import type { JSX } from 'hono/jsx/jsx-runtime'
import { plural } from '../../../core/text.ts'
import type { Engine } from '../../../engine/engine.ts'
import { listSecrets, type SecretSummary } from '../../../usecases/queries/list-secrets.ts'
import { filterSecrets, secretFilter } from '../../filters.ts'
import { parseInput } from '../../input.ts'
import { Rotate } from '../parts/actions.tsx'
import { Empty, Layout } from '../parts/layout.tsx'
import { Choice, Filters, NoMatch, Pager, slice } from '../parts/listing.tsx'
import { SecretState } from '../parts/status.tsx'
import { AddressLink, Badge, count } from '../parts/text.tsx'
import { Axis, reachOf, Timeline } from '../parts/timeline.tsx'
import type { View } from '../view.ts'

const BEHIND_SHOWN = 3

export async function secretsPage(engine: Engine, view: View): Promise<JSX.Element> {
  const secrets = await listSecrets(engine)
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
      <Filters view={view} hint="Search addresses and issuers">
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
                    <SecretState secret={secret} now={view.now} /> {secret.issuer ?? 'supplied'}
                    {secret.generation > 0 && ` · generation ${secret.generation}`}
                  </p>
                </div>
                <Timeline secret={secret} reach={reach} now={view.now} />
                <Consumers consumers={secret.consumers} />
                <Rotate view={view} secret={secret} look="small" />
              </li>
            ))}
          </ul>
        )}
      </div>
      <Pager view={view} of={shown} />
    </Layout>
  )
}

const Consumers: FC<Pick<SecretSummary, 'consumers'>> = ({ consumers }) => {
  const addresses = (fields: typeof consumers): string[] => [...new Set(fields.map(({ address }) => address))]
  const [all, behind] = [addresses(consumers), addresses(consumers.filter((field) => field.behind))]
  if (behind.length === 0)
    return <p class="muted">{all.length > 0 ? `${count(all.length)} up to date` : 'No consumers'}</p>
  return (
    <ul class="related">
      <li>
        <Badge tone="low">{`${count(behind.length)} of ${count(all.length)} behind`}</Badge>
      </li>
      {behind.slice(0, BEHIND_SHOWN).map((address) => (
        <li>
          <AddressLink address={address} />
        </li>
      ))}
      {behind.length > BEHIND_SHOWN && <li class="muted">and {count(behind.length - BEHIND_SHOWN)} more</li>}
    </ul>
  )
}
