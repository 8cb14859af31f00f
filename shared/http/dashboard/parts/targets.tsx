import type { FC } from 'hono/jsx'
import { parseAddress } from '../../../core/address.ts'
import { groupBy } from '../../../core/data.ts'
import type { DesiredState } from '../../../core/desired-state.ts'
import { plural } from '../../../core/text.ts'
import { wordFor } from '../../../usecases/queries/standing/standing.ts'
import type { Standings, StandingTarget } from '../../../usecases/queries/standings.ts'
import { filterFindings } from '../../filters.ts'
import { link } from '../links.ts'
import type { View } from '../view.ts'
import { Action, Reconcile } from './actions.tsx'
import { Checked, Reasons, toneOf } from './standing.tsx'
import { Badge, label, type Tone } from './text.tsx'

export const Targets: FC<{ view: View; status: Standings; desired: DesiredState }> = ({ view, status, desired }) => {
  const declared = groupBy(status.resources, ({ address }) => parseAddress(address).scope)
  return (
    <section class="targets" aria-label="Targets">
      {status.targets.map((target) => {
        const { name, platform, standing, pause } = target
        const { tone, text, href } = headlineOf(target, status)
        return (
          <article class="card">
            <header>
              <h2>
                <a href={href}>{name}</a> <span class="muted">{label(platform)}</span>
              </h2>
              <span class="actions">
                {pause && <Badge tone="info">Paused</Badge>}
                <a href={href}>
                  <Badge tone={tone}>{text}</Badge>
                </a>
              </span>
            </header>
            <p class="muted">
              {plural(declared.get(name)?.length ?? 0, 'resource')} · <Checked standing={standing} now={view.now} />
            </p>
            <div class="actions">
              <Action view={view} name="scan" input={{ target: name }} look="small">
                Scan
              </Action>
              {!status.pause && (
                <Action view={view} name={pause ? 'resume' : 'pause'} input={{ target: name }} look="small">
                  {pause ? 'Resume' : 'Pause'}
                </Action>
              )}
              {declared.has(name) && <Reconcile view={view} desired={desired} address={name} look="small" />}
            </div>
            <Reasons reasons={standing.reasons.filter(({ finding }) => !finding)} now={view.now} />
          </article>
        )
      })}
    </section>
  )
}

/** A count comes from the very filter that its link opens. */
function headlineOf(
  { name, standing }: StandingTarget,
  { findings }: Standings,
): { tone: Tone; text: string; href: string } {
  const filter = { target: name, drift: 'true' } as const
  const drift = filterFindings(findings, filter)
  const [first] = standing.reasons
  const tone = toneOf(standing)
  if (first?.cause === 'unreadable')
    return { tone: drift[0]?.severity ?? tone, text: 'Unreadable', href: link('/findings', { target: name }) }
  if (drift.length > 0) return { tone, text: plural(drift.length, 'finding'), href: link('/findings', filter) }
  if (standing.state === 'noted') return { tone, text: 'Silenced', href: link('/findings', { target: name }) }
  return { tone, text: label(wordFor(standing)), href: link('/resources', { address: name }) }
}
