import type { Child, FC } from 'hono/jsx'
import type { JSX } from 'hono/jsx/jsx-runtime'
import * as z from 'zod'
import { covers, parseAddress } from '../../../core/address.ts'
import type { Engine } from '../../../engine/engine.ts'
import { history } from '../../../usecases/queries/history.ts'
import { type AddressDetails, describeAddress } from '../../../usecases/queries/resource.ts'
import { type OpenRequest, serviceStatus } from '../../../usecases/queries/service-status.ts'
import { parseInput } from '../../input.ts'
import { refusal } from '../../problem.ts'
import { link } from '../links.ts'
import { Reconcile, Rotate } from '../parts/actions.tsx'
import { Diff } from '../parts/diff.tsx'
import { Card, Empty, Layout } from '../parts/layout.tsx'
import { EventList, FindingAge } from '../parts/lists.tsx'
import { Requests } from '../parts/requests.tsx'
import { SecretState, SyncStatus } from '../parts/status.tsx'
import { AddressLink, Badge, count, label, Message } from '../parts/text.tsx'
import { Axis, reachOf, Timeline } from '../parts/timeline.tsx'
import type { View } from '../view.ts'

const EVENTS_SHOWN = 10
const LINKS_SHOWN = 50

export async function resourcePage(engine: Engine, view: View): Promise<JSX.Element> {
  const { address } = parseInput(z.object({ address: z.string() }), view.query)
  const [details, past, { targets, requests }] = await Promise.all([
    describeAddress(engine, address),
    history(engine, { address, limit: EVENTS_SHOWN }),
    serviceStatus(engine),
  ])
  const { resource, secret, source, findings } = details
  if (!source && findings.length === 0 && past.events.length === 0 && !past.cursor)
    throw refusal(404, `nothing is declared, found or recorded at ${address}`)

  const { now } = view
  // A target may have the same name as a secret's bundle.
  const isAboutIt = (request: OpenRequest): boolean =>
    request.address === address || (resource !== undefined && covers(request.address, address))
  const canReconcile = resource && resource.mode !== 'observe' && !engine.catalog.kinds.get(resource.kind)?.issuer
  const heading = (
    <>
      {parseAddress(address).name || address} {secret && <SecretState secret={secret} now={now} />}
      {resource && <SyncStatus resource={resource} findings={findings} targets={targets} catalog={engine.catalog} />}
    </>
  )
  const actions = (
    <>
      {canReconcile && <Reconcile view={view} address={address} look="primary" />}
      {secret && <Rotate view={view} secret={secret} look="primary" />}
    </>
  )
  return (
    <Layout view={view} title={address} heading={heading} lead={address} actions={actions}>
      <div class={source ? 'columns' : undefined}>
        <div class="stack">
          <Requests requests={requests.filter(isAboutIt)} now={now} />
          {findings.map((finding) => (
            <Card
              title={
                <>
                  <Badge tone={finding.severity}>{label(finding.severity)}</Badge> {label(finding.type)}
                </>
              }
              aside={<FindingAge finding={finding} now={now} />}
            >
              <div class="body">
                <Message text={finding.message} />
                {finding.changes.length > 0 && <Diff changes={finding.changes} />}
              </div>
            </Card>
          ))}
          {secret && (
            <Card title="Lifetime">
              <div class="body">
                {secret.createdAt && <Axis reach={reachOf([secret], now)} />}
                <Timeline secret={secret} reach={reachOf([secret], now)} now={now} />
              </div>
            </Card>
          )}
          <Card title="History" aside={past.cursor && <a href={link('/history', { address })}>Older events</a>}>
            {past.events.length > 0 ? (
              <EventList events={past.events} now={now} about={address} />
            ) : (
              <Empty>Nothing recent.</Empty>
            )}
          </Card>
        </div>
        {source && (
          <div class="stack">
            <Details {...details} />
            <Related title="Depends on" addresses={details.dependsOn} />
            <Related
              title="Used by"
              addresses={details.dependents}
              behind={new Set(secret?.consumers.filter(({ behind }) => behind).map(({ address }) => address))}
            />
          </div>
        )}
      </div>
    </Layout>
  )
}

const Details: FC<AddressDetails> = ({ resource, secret, source }) => {
  const facts: [string, Child][] = [
    ['Kind', resource?.kind],
    ['Bundle', (resource ?? secret)?.bundle],
    ['Mode', resource?.mode],
    ['Live id', resource?.id && <span class="id">{resource.id}</span>],
    ['Last in sync', resource?.version && `version ${resource.version}`],
    ['Issuer', secret && (secret.issuer ?? 'none: someone else supplies it')],
    ['Generation', secret?.generation],
    ['Overlapping', secret?.overlapping],
    ['Stored at', secret && <span class="id">{secret.location}</span>],
    ['Declared in', source && <span class="id">{source.line ? `${source.file}:${source.line}` : source.file}</span>],
  ]
  return (
    <Card title="Details">
      <dl class="body">
        {facts.flatMap(([name, value]) => (value === undefined ? [] : [<dt>{name}</dt>, <dd>{value}</dd>]))}
      </dl>
    </Card>
  )
}

const Related: FC<{ title: string; addresses: readonly string[]; behind?: ReadonlySet<string> }> = ({
  title,
  addresses,
  behind = new Set(),
}) => (
  <Card title={title} aside={<span class="muted">{count(addresses.length)}</span>}>
    <ul class="body related">
      {addresses
        .toSorted((a, b) => Number(behind.has(b)) - Number(behind.has(a)))
        .slice(0, LINKS_SHOWN)
        .map((address) => (
          <li>
            <AddressLink address={address} /> {behind.has(address) && <Badge tone="low">Behind</Badge>}
          </li>
        ))}
      {addresses.length > LINKS_SHOWN && <li class="muted">and {count(addresses.length - LINKS_SHOWN)} more</li>}
      {addresses.length === 0 && <li class="muted">Nothing</li>}
    </ul>
  </Card>
)
