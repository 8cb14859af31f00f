import { type Address, secretArgument } from '../../core/address.ts'
import { connect } from '../../engine/connect.ts'
import { type Engine, readService } from '../../engine/engine.ts'
import { quarantinesOn } from '../../engine/incidents/guard.ts'
import { investigate } from '../../engine/incidents/investigate.ts'
import { findSubject, type Subject } from '../../engine/incidents/subject.ts'
import type { ExposedSession, InvestigatedVersion, Investigation } from '../../ledger/investigation.ts'

/** A hundred requests for each of two lists. */
const MAX_SESSIONS = 10_000

export interface NextStep {
  command: string
  why: string
}

export interface InvestigationReport extends Investigation {
  next: NextStep[]
}

/** What ran on a resource's foreign versions, and what that could reach. It reads the platform, and records nothing. */
export async function investigateNow(engine: Engine, address: Address, since?: Date): Promise<InvestigationReport> {
  const subject = await findSubject(engine, address, 'platform')
  const { target } = subject.known
  const found = await investigate(engine, await connect(engine, target), subject, { since, limit: MAX_SESSIONS })
  const held = quarantinesOn(await readService(engine), target.name).some(
    ({ id, release }) => id === subject.id && !release,
  )
  return { ...found, next: nextSteps(subject, found, held) }
}

function nextSteps({ address, known, resource, binding }: Subject, found: Investigation, isHeld: boolean): NextStep[] {
  const latest = found.versions.at(-1)
  const hasDrifted = latest !== undefined && !latest.ours && latest.version !== binding?.version
  const isOpen = hasDrifted || found.sessions.length > 0
  const step = (when: unknown, command: string, why: string): NextStep[] =>
    when ? [{ command: `driftwarden ${command}`, why }] : []
  const replace = (secret: Address): NextStep[] => {
    const name = secretArgument(secret)
    const hasIssuer = known.desired.secrets.get(secret)?.origin !== undefined
    return [
      ...step(hasIssuer, `rotate ${name}`, 'Replace it. The old value works until its overlap ends'),
      ...step(
        true,
        `revoke ${name} --reason "exposed by ${address}"`,
        `${hasIssuer ? 'Or end' : 'End'} the old value now`,
      ),
      ...step(!hasIssuer, `secret set ${name}`, 'Supply a new one'),
    ]
  }
  return [
    ...step(isOpen && !isHeld, `quarantine ${address} --reason "under investigation"`, 'Stop it'),
    ...step(
      hasDrifted && resource && resource.policy.mode !== 'observe',
      `apply ${address}`,
      'Put it back as declared',
    ),
    ...found.secrets.flatMap(replace),
    ...step(isOpen || isHeld, `release ${address}`, 'Archive the exposed sessions by hand, and then let it run again'),
    ...step(!isOpen && !isHeld, `history ${address}`, 'See what Driftwarden has recorded of it'),
  ]
}

export function authorOf({ ours, by }: InvestigatedVersion): string {
  if (ours) return 'written by Driftwarden'
  return `${ours === null ? 'author unknown' : 'written by someone else'}${by ? `, likely ${by} (matched by time)` : ''}`
}

export function describeExposure({ version, via, overrides, deployment }: ExposedSession): string {
  return [
    `version ${version}`,
    via && `as a subagent of ${via}`,
    overrides.length > 0 && `with its own ${overrides.join(', ')}`,
    deployment && `started by ${deployment}`,
  ]
    .filter(Boolean)
    .join(', ')
}
