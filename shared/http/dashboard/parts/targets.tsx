import type { FC } from 'hono/jsx'
import { covers, parseAddress, SECRET_KIND } from '../../../core/address.ts'
import { plural } from '../../../core/text.ts'
import type { ServiceStatus } from '../../../usecases/queries/service-status.ts'
import { countsAsDrift, type OpenFinding, type TargetStatus } from '../../../usecases/queries/status.ts'
import { link } from '../links.ts'
import type { View } from '../view.ts'
import { Action, Reconcile } from './actions.tsx'
import { Badge, label, Time, type Tone } from './text.tsx'

export const Targets: FC<{ view: View; status: ServiceStatus }> = ({ view, status }) => (
  <section class="targets" aria-label="Targets">
    {status.targets.map((target) => {
      const { name, platform, lastScan, pause } = target
      const own = status.pauses.find((one) => one.target === name)
      const [tone, health] = healthOf(target, status.findings)
      return (
        <article class="card">
          <header>
            <h2>
              <a href={link('/findings', { address: name })}>{name}</a> <span class="muted">{label(platform)}</span>
            </h2>
            <span class="actions">
              {pause && <Badge tone="info">Paused</Badge>}
              <Badge tone={tone}>{health}</Badge>
            </span>
          </header>
          <p class="muted">
            {lastScan?.readable && `${plural(lastScan.resources, 'resource')} · scanned `}
            {lastScan?.readable === false && 'The last scan failed '}
            {lastScan ? <Time at={lastScan.finishedAt} now={view.now} /> : 'No scan has finished'}
            {own && ` · paused by ${own.actor}${own.reason ? `: ${own.reason}` : ''}`}
          </p>
          <div class="actions">
            <Action view={view} name="scan" input={{ target: name }} look="small">
              Scan
            </Action>
            <Reconcile view={view} address={name} look="small" />
            {!status.pause && (
              <Action view={view} name={pause ? 'resume' : 'pause'} input={{ target: name }} look="small">
                {pause ? 'Resume' : 'Pause'}
              </Action>
            )}
          </div>
        </article>
      )
    })}
  </section>
)

/** The findings come most severe first. */
function healthOf({ name, lastScan }: TargetStatus, findings: readonly OpenFinding[]): [Tone, string] {
  // A bundle may have the same name as a target.
  const its = findings.filter(({ address, bundle }) =>
    address === name ? bundle === null : covers(name, address) && parseAddress(address).kind !== SECRET_KIND,
  )
  const drift = its.filter(countsAsDrift)
  const whole = its.find(({ address }) => address === name)
  if (whole) return [whole.severity, label(whole.type)]
  if (drift[0]) return [drift[0].severity, plural(drift.length, 'finding')]
  if (!lastScan) return ['info', 'Not scanned']
  return its.some(({ severity }) => severity !== 'info') ? ['info', 'Silenced'] : ['good', 'In sync']
}
