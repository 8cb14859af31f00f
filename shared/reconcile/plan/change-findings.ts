import { type Address, secretCommand } from '../../core/address.ts'
import { sameJson } from '../../core/data.ts'
import type { FindingDraft } from '../../core/finding.ts'
import { someOf } from '../../core/text.ts'
import type { Difference } from '../../core/trait.ts'
import type { Occurrence } from '../../core/value-digest.ts'
import { toChange } from '../../drift/changes.ts'
import { type Risk, riskOf } from '../../drift/risk.ts'
import { concerns } from '../../drift/significance.ts'
import { findingKey } from '../../ledger/journal.ts'
import { type Assessment, assess, isOfSecret } from '../observe/assess.ts'
import { isPinBehind } from '../observe/pins.ts'
import { quarantineOver, whyHeld } from '../observe/quarantines.ts'
import { isStop } from '../observe/stops.ts'
import type { MatchedResource, Reversion, TargetState } from '../observe/target-state.ts'
import type { Step } from './permissions.ts'
import { externalRemedy, pathsOf, personOnly, remedy } from './remedy.ts'
import { draftOf, type Statement, say } from './statement.ts'

/** The `changed` finding of a live resource, if it has one. */
export function ofChanges(state: TargetState, match: MatchedResource, assessment: Assessment): Statement[] {
  const { resource, live } = match
  const { differences, unmendable, expected } = assessment
  if (!live || differences.length + unmendable.length === 0) return []
  const pins = differences.filter((one) => isPinBehind(resource, state.bindings.get(resource.address), live, one))
  const drift = differences.filter((difference) => !pins.includes(difference))
  const risk = riskOf(resource, [{ before: expected, differences: [...drift, ...unmendable] }])
  const sentences = [
    drift.length > 0 && causeOf(state, drift, assessment, risk),
    pins.length > 0 && `Its pin is behind: what it refs has a newer version than ${pathsOf(state, pins)} names.`,
    differences.length > 0 && adviceOn(state, match, differences),
    ...aboutUnmendable(state, match, unmendable),
  ]
  const statement = say('changed', risk.severity, sentences.filter(Boolean).join(' '))
  const changes = [...risk.ranked, ...pins].map((difference) => toChange(difference, state.values))
  return [{ ...withExposures(state, resource.address, statement), changes }]
}

/** What came and went between two reads. Each is announced as a finding that opens and ends at once. */
export function revertedFindings(state: TargetState): FindingDraft[] {
  return [...state.reverted].map(([address, reversion]) =>
    draftOf(state, address, reversion.resource.bundle, ofReversion(state, reversion)),
  )
}

/** Whether a step would mend a change that no open finding shows, as when someone wrote again after the scan. */
export function mendsUnreported(state: TargetState, { address }: Step): boolean {
  const match = state.matches.get(address)
  const [statement] = match ? ofChanges(state, match, assess(state, match)) : []
  const reported = state.open.get(findingKey(address, 'changed'))?.finding.changes
  return statement !== undefined && !sameJson(statement.changes, reported)
}

function causeOf(state: TargetState, drift: readonly Difference[], { overwritten }: Assessment, risk: Risk): string {
  const paths = pathsOf(
    state,
    risk.ranked.filter((difference) => drift.includes(difference)),
  )
  if (overwritten.length === drift.length) return `Someone else has written to it, and may have overwritten ${paths}.`
  const access = risk.widens ? ', and has more access than was declared' : ''
  return `It differs from its declaration in ${paths}${access}${risk.hidesText ? ', and holds text that people cannot see' : ''}.`
}

function adviceOn(state: TargetState, match: MatchedResource, differences: readonly Difference[]): string {
  const { kind, policy, external } = match.resource
  const quarantine = differences.every((one) => isStop(match.resource, one)) && quarantineOver(state, match.resource)
  if (quarantine) return whyHeld(quarantine)
  if (external) return externalRemedy(state, match.resource, external, differences)
  const anew = !policy.recreate && differences.some((difference) => concerns('immutable', kind.traits, difference))
  return personOnly(state, match, differences) ?? remedy(state, match, anew)
}

function aboutUnmendable(
  state: TargetState,
  { resource }: MatchedResource,
  unmendable: readonly Difference[],
): string[] {
  const keep = `keep it with \`driftwarden accept ${resource.address}\``
  const secrets = resource.secrets.filter((field) => unmendable.some(({ path }) => path === field.path))
  const unknown = unmendable.filter((difference) => !isOfSecret(resource, difference))
  return [
    ...secrets.map(
      ({ path, address }) =>
        `Someone else has written to it, and may have overwritten ${path}, which we have no value for. Give it one with ${secretCommand('secret set', address)}, or ${keep}.`,
    ),
    ...(unknown.length > 0
      ? [
          `Someone else's write changed ${pathsOf(state, unknown)}, which this version of Driftwarden does not know, and never writes. Put it back by hand, or ${keep}.`,
        ]
      : []),
  ]
}

function ofReversion(state: TargetState, { resource, versions }: Reversion): Statement {
  if (versions.length === 0) {
    const secret = resource.secrets.length === 0 ? '' : ', and a secret in it may have been overwritten'
    const message = `Someone else wrote to it since it was last read. It reads as before, but has no versions to show what it held meanwhile${secret}.`
    return say('changed', 'low', message)
  }
  const { severity, ranked, widens, hidesText } = riskOf(resource, versions)
  const when = `${versions.length > 1 ? 'versions' : 'version'} ${someOf(versions.map(({ version }) => String(version)))}`
  const message = [
    `Someone else changed ${pathsOf(state, ranked)} in ${when}, and that has since been undone.`,
    widens && 'Meanwhile it had more access.',
    hidesText && 'Meanwhile it held text that people cannot see.',
    'A session that started on such a version still has it.',
  ]
  const statement = say('changed', severity, message.filter(Boolean).join(' '))
  const changes = ranked.map((difference) => toChange(difference, state.values))
  return { ...withExposures(state, resource.address, statement), changes }
}

function withExposures({ exposures, secrets }: TargetState, address: Address, statement: Statement): Statement {
  const stillWorks = ({ secret, version }: Occurrence): boolean =>
    secrets.get(secret)?.values.some(({ id, state }) => id === version && state !== 'ended') ?? false
  const leaked = [
    ...new Set(
      exposures
        .get(address)
        ?.filter(stillWorks)
        .map(({ secret }) => secret),
    ),
  ]
  if (leaked.length === 0) return statement
  return say(
    statement.type,
    'critical',
    `The value of ${someOf(leaked)} has leaked into its text. ${statement.message}`,
  )
}
