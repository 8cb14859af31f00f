import type { Child, FC } from 'hono/jsx'
import type { JSX } from 'hono/jsx/jsx-runtime'
import * as z from 'zod'
import { covers, parseAddress } from '../../../core/address.ts'
import type { Engine } from '../../../engine/engine.ts'
import { describeIncident } from '../../../usecases/queries/incident.ts'
import { type AddressDetails, describeAddress } from '../../../usecases/queries/resource.ts'
import type { OpenRequest } from '../../../usecases/queries/service-status.ts'
import { isNews } from '../../../usecases/queries/standing/standing.ts'
import { standings } from '../../../usecases/queries/standings.ts'
import { fittingHistory } from '../../fitting-history.ts'
import { parseInput } from '../../input.ts'
import { refusal } from '../../problem.ts'
import { link } from '../links.ts'
import { Reconcile, Rotate } from '../parts/actions.tsx'
import { Consumers } from '../parts/consumers.tsx'
import { Diff } from '../parts/diff.tsx'
import { IncidentButtons, InvestigationCard, Quarantines } from '../parts/incident.tsx'
import { Card, Empty, Layout } from '../parts/layout.tsx'
import { EventList, FindingAge, MAX_EVENT_BYTES } from '../parts/lists.tsx'
import { Requests } from '../parts/requests.tsx'
import { Checked, Reasons, StandingBadge } from '../parts/standing.tsx'
import { AddressLink, Badge, count, label, Message } from '../parts/text.tsx'
import { Axis, reachOf, Timeline } from '../parts/timeline.tsx'
import type { View } from '../view.ts'

const EVENTS_SHOWN = 10
const LINKS_SHOWN = 50

export async function resourcePage(engine: Engine, view: View): Promise<JSX.Element> {
  const { address } = parseInput(z.object({ address: z.string() }), view.query)
  const [desired, status, past] = await Promise.all([
    engine.declared.load(),
    standings(engine),
    fittingHistory(engine, { address, limit: EVENTS_SHOWN }, MAX_EVENT_BYTES),
  ])
  const details = describeAddress(desired, status, address)
  const { resource, secret, source, findings } = details
  if (!source && findings.length === 0 && past.events.length === 0 && !past.cursor)
    throw refusal(404, `nothing is declared, found or recorded at ${address}`)

  const incident = await describeIncident(engine, address, resource?.id)
  const { now } = view
  // A target may have the same name as a secret's bundle.
  const isAboutIt = (request: OpenRequest): boolean =>
    request.address === address || (resource !== undefined && covers(request.address, address))
  const standing = (resource ?? secret)?.standing
  // A finding of this address has its own card.
  const reasons = (standing?.reasons ?? []).filter(
    (reason) => reason.cause !== 'paused' && (isNews(reason) || !findings.some(({ id }) => id === reason.finding)),
  )
  const heading = (
    <>
      {parseAddress(address).name || address}{' '}
      {standing && <StandingBadge standing={standing} inSync={secret && 'current'} />}
    </>
  )
  const lead = (
    <>
      {address}
      {standing && ' · '}
      {standing && <Checked standing={standing} now={now} />}
    </>
  )
  const actions = (
    <>
      {incident && (
        <IncidentButtons view={view} address={address} incident={incident} observed={resource?.mode === 'observe'} />
      )}
      {resource && <Reconcile view={view} desired={desired} address={address} look="primary" />}
      {secret && <Rotate view={view} desired={desired} secret={secret} look="primary" />}
    </>
  )
  return (
    <Layout view={view} title={address} heading={heading} lead={lead} actions={actions}>
      <div class={source ? 'columns' : undefined}>
        <div class="stack">
          {reasons.length > 0 && (
            <Card title="Why">
              <div class="body">
                <Reasons reasons={reasons} now={now} />
              </div>
            </Card>
          )}
          <Quarantines quarantines={incident?.quarantine ? [incident.quarantine] : []} now={now} />
          <Requests requests={status.requests.filter(isAboutIt)} now={now} />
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
          {incident?.investigation && <InvestigationCard found={incident.investigation} now={now} />}
          {secret && (
            <Card title="Lifetime">
              <div class="body">
                {secret.createdAt && <Axis reach={reachOf([secret], now)} />}
                <Timeline secret={secret} reach={reachOf([secret], now)} now={now} />
              </div>
            </Card>
          )}
          {secret && secret.consumers.length > 0 && (
            <Card title="Consumers">
              <div class="body">
                <Consumers consumers={secret.consumers} shown={LINKS_SHOWN} now={now} />
              </div>
            </Card>
          )}
          <Card
            title="History"
            aside={past.cursor && <a href={link('/history', { address, cursor: past.cursor })}>Older events</a>}
          >
            {past.events.length > 0 ? (
              <EventList events={past.events} now={now} about={address} />
            ) : (
              <Empty>{past.cursor ? 'Nothing in the latest stretch of the history.' : 'No events.'}</Empty>
            )}
          </Card>
        </div>
        {source && (
          <div class="stack">
            <Details {...details} />
            <Related title="Depends on" addresses={details.dependsOn} />
            <Related title="Used by" addresses={details.dependents} />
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
    ['Last matched', resource?.version && `version ${resource.version}`],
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

const Related: FC<{ title: string; addresses: readonly string[] }> = ({ title, addresses }) => (
  <Card title={title} aside={<span class="muted">{count(addresses.length)}</span>}>
    <ul class="body related">
      {addresses.slice(0, LINKS_SHOWN).map((address) => (
        <li>
          <AddressLink address={address} />{' '}
        </li>
      ))}
      {addresses.length > LINKS_SHOWN && <li class="muted">and {count(addresses.length - LINKS_SHOWN)} more</li>}
      {addresses.length === 0 && <li class="muted">Nothing</li>}
    </ul>
  </Card>
)
