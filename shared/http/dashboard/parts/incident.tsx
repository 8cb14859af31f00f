import type { FC } from 'hono/jsx'
import type { JSX } from 'hono/jsx/jsx-runtime'
import { plural, printable, sentence } from '../../../core/text.ts'
import type { Incident } from '../../../usecases/queries/incident.ts'
import { authorOf, describeExposure } from '../../../usecases/queries/investigate.ts'
import { describeRunning, type OpenQuarantine } from '../../../usecases/queries/quarantines.ts'
import type { View } from '../view.ts'
import { Action } from './actions.tsx'
import { VersionDiff } from './diff.tsx'
import { Card } from './layout.tsx'
import { AddressLink, Badge, Message, Time } from './text.tsx'

type Investigation = NonNullable<Incident['investigation']>

const SHOWN = 20

export const IncidentButtons: FC<{ view: View; address: string; incident: Incident; observed: boolean }> = ({
  view,
  address,
  incident: { quarantine },
  observed,
}) => {
  const warning = observed
    ? " Another tool owns it, and that tool's next apply may refuse to run, or undo the pause."
    : ''
  const toQuarantine = {
    question: `Quarantine ${address}?`,
    consequence: `Its deployments are paused and its sessions are interrupted, until it is released. Nothing is archived or deleted.${warning}`,
    asksReason: true,
  }
  const toRelease = {
    question: `Release ${address}?`,
    consequence:
      'What the quarantine paused is resumed. A message can start an exposed session again, so archive those first.',
  }
  return (
    <>
      <Action view={view} name="investigate" input={{ address }}>
        Investigate
      </Action>
      {quarantine && quarantine.state !== 'releasing' ? (
        <Action view={view} name="release" input={{ address }} confirm={toRelease}>
          Release
        </Action>
      ) : (
        <Action view={view} name="quarantine" input={{ address }} confirm={toQuarantine}>
          Quarantine
        </Action>
      )}
    </>
  )
}

export const Quarantines: FC<{ quarantines: readonly OpenQuarantine[]; now: Date }> = ({ quarantines, now }) =>
  quarantines.length === 0 ? null : (
    <Card title="In quarantine">
      <ul class="rows findings">
        {quarantines.map((quarantine) => (
          <Quarantine quarantine={quarantine} now={now} />
        ))}
      </ul>
    </Card>
  )

const Quarantine: FC<{ quarantine: OpenQuarantine; now: Date }> = ({ quarantine, now }) => {
  const { address, actor, at, reason, state, paused, running, problems } = quarantine
  const trouble = [...problems, ...(state === 'releasing' ? [] : running.map(describeRunning))]
  return (
    <li>
      <Badge tone={trouble.length > 0 ? 'high' : 'low'}>{stateOf(quarantine)}</Badge>
      <div>
        <AddressLink address={address} />
        <Message text={sentence(reason)} />
        {paused.map((launcher) => (
          <p class="muted">
            Paused <AddressLink address={launcher} />
          </p>
        ))}
        {trouble.slice(0, SHOWN).map((text) => (
          <Message text={text} />
        ))}
        {trouble.length > SHOWN && <p class="muted">and {trouble.length - SHOWN} more</p>}
      </div>
      <div class="aside">
        <span class="muted">
          {actor}, <Time at={at} now={now} />
        </span>
      </div>
    </li>
  )
}

function stateOf({ state, running, problems }: OpenQuarantine): string {
  if (state !== 'holding') return state === 'queued' ? 'Queued' : 'Ending'
  if (running.length > 0) return 'Running'
  return problems.length > 0 ? 'Failing' : 'Stopped'
}

/** Versions and exposed sessions in one line of time, the newest first. */
export const InvestigationCard: FC<{ found: Investigation; now: Date }> = ({ found, now }) => {
  const { address, at, versions, sessions, exposed, secrets, unseen, complete } = found
  const entries: [string, JSX.Element][] = [
    ...versions.map((one): [string, JSX.Element] => [one.at, <VersionEntry version={one} now={now} />]),
    ...sessions.map((one): [string, JSX.Element] => [one.at, <SessionEntry session={one} now={now} />]),
  ]
  const listed = exposed > sessions.length ? `, of which the latest ${sessions.length} are listed` : ''
  return (
    <Card
      title="Investigation"
      aside={
        <span class="muted">
          Made <Time at={at} now={now} />
        </span>
      }
    >
      <div class="body reasons">
        <p>
          <strong>{`${complete ? '' : 'At least '}${plural(exposed, 'exposed session')}`}</strong>
          {listed}
        </p>
        {secrets.map((secret) => (
          <p class="muted">
            Within reach: <AddressLink address={secret} />
          </p>
        ))}
      </div>
      <ol class="events">{entries.sort(([a], [b]) => Date.parse(b) - Date.parse(a)).map(([, entry]) => entry)}</ol>
      <div class="body reasons">
        {[...unseen, `For all of it as it is now, run \`driftwarden investigate ${address}\`.`].map((text) => (
          <Message text={text} />
        ))}
      </div>
    </Card>
  )
}

const VersionEntry: FC<{ version: Investigation['versions'][number]; now: Date }> = ({ version: one, now }) => (
  <li class={one.ours ? 'good' : one.ours === false && one.widened ? 'high' : 'low'}>
    <div class="line-of">
      <p>
        <strong>Version {one.version}</strong>, {printable(authorOf(one))}
        {one.widened && !one.ours && '. It widened access'}
      </p>
      <Time at={one.at} now={now} />
    </div>
    {one.changes.length > 0 ? (
      <details>
        <summary>{printable(one.paths.join(', '))}</summary>
        <VersionDiff changes={one.changes} />
      </details>
    ) : (
      one.paths.length > 0 && <Message text={`Too long to show here: ${one.paths.join(', ')}.`} />
    )}
  </li>
)

const SessionEntry: FC<{ session: Investigation['sessions'][number]; now: Date }> = ({ session, now }) => (
  <li class={session.running ? 'critical' : 'high'}>
    <div class="line-of">
      <p>
        <strong>Session</strong> <span class="id">{printable(session.id)}</span>, {printable(session.status)} when last
        seen
      </p>
      <Time at={session.at} now={now} />
    </div>
    <Message text={`It ran ${describeExposure(session)}.`} />
    {session.vaults.length + session.repositories.length > 0 && (
      <Message text={`It held ${[...session.vaults, ...session.repositories].join(', ')}.`} />
    )}
  </li>
)
