import { secretArgument, secretCommand } from '../../core/address.ts'
import type { SecretField, Target } from '../../core/desired-state.ts'
import type { Kind } from '../../core/kind.ts'
import { memoised } from '../../core/memo.ts'
import { TableIndex } from '../../core/table.ts'
import { someOf } from '../../core/text.ts'
import type { Difference } from '../../core/trait.ts'
import type { Binding } from '../../ledger/binding.ts'
import { findingKey } from '../../ledger/journal.ts'
import { recordFor } from '../observe/assess.ts'
import { quarantineOver, whyHeld } from '../observe/quarantines.ts'
import { isDeclaredStopped, isStop } from '../observe/stops.ts'
import { declaredElsewhere, type TargetState } from '../observe/target-state.ts'
import { hasSettled } from '../observe/timing.ts'
import { healsUndone, MAX_HEALS, workToMatch } from './attempts.ts'
import type { DecisionInput } from './decision-input.ts'
import type { Verdict } from './permissions.ts'

// What can stand in the way of a step. A `blocked` message gives the command that clears it.

/** Bound by more than what a declaration says. */
const OWNED = new TableIndex(({ matched, declaredId }: Binding) => (matched || declaredId ? undefined : 'owned'))
const withMarker = memoised((unmanaged: TargetState['unmanaged']) => unmanaged.filter(({ live }) => live.marker))

/** Once healing has stopped it stays stopped until a person steps in, since the quiet that follows is only ours. */
export function fight(input: DecisionInput): Verdict | undefined {
  const { state, permissions, resource, expected, now } = input
  const since = state.open.get(findingKey(resource.address, 'blocked'))?.finding.first_seen
  const undone = healsUndone(
    state.attempts.get(resource.address),
    workToMatch(state, resource, expected),
    new Date(since ?? now),
  )
  if (permissions.attended || undone < MAX_HEALS) return undefined
  const advice = `Stop that writer or \`ignore\` the field, then run ${apply(input)}.`
  return { blocked: `Another writer has undone ${MAX_HEALS} heals in a row, so healing has stopped. ${advice}` }
}

export function unreadyDependency({ resource, isReady }: DecisionInput): Verdict | undefined {
  const unready = resource.dependsOn.filter((address) => !isReady(address))
  return unready.length > 0 ? { waits: `It waits for ${someOf(unready)}.` } : undefined
}

/** Sending a create again while the first may still land would make a duplicate. */
export function unclearCreate({ state, resource }: DecisionInput): Verdict | undefined {
  const intent = state.intents.get(resource.address)
  const isRepeatable = resource.kind.recognisedBy === 'identity'
  if (!intent || isRepeatable || hasSettled(intent, state.startedAt)) return undefined
  return { waits: 'An earlier create got no clear reply, and may yet appear.' }
}

export function missingValue({ state, valueless }: DecisionInput, needed: readonly SecretField[]): Verdict | undefined {
  const field = valueless.find((candidate) => needed.includes(candidate))
  if (!field) return undefined
  if (state.disputes.has(field.address) || recordFor(state, field)?.dispute) {
    return { blocked: `The ledger is behind on ${field.address}. Run \`driftwarden recover ${field.address}\`.` }
  }
  if (state.desired.secrets.get(field.address)?.origin) return { waits: `It waits for a value of ${field.address}.` }
  const name = secretArgument(field.address)
  const advice = `Run ${secretCommand('secret set', field.address)}.`
  return { blocked: `${field.path} needs the secret ${name}, which has no value. ${advice}` }
}

/** Someone who points a credential at their own host must not be sent its secret. */
export function misdirection(input: DecisionInput, astray: readonly Difference[]): Verdict | undefined {
  if (astray.length === 0) return undefined
  const isIgnored = astray.some((difference) => input.ignored.includes(difference))
  const advice = `${isIgnored ? 'Declare what is live, or stop ignoring it and run' : 'Run'} ${apply(input)}.`
  const cause = `${pathsOf(astray)}, which decides where it goes, is not as declared`
  return { blocked: `No secret is sent while ${cause}. ${advice}` }
}

/** What is made anew starts at once, unless it is declared as stopped. */
export function quarantined({ state, resource, live, differences }: DecisionInput): Verdict | undefined {
  const wouldStart = live ? differences.some((one) => isStop(resource, one)) : !isDeclaredStopped(resource)
  const quarantine = wouldStart && quarantineOver(state, resource)
  return quarantine ? { waits: whyHeld(quarantine) } : undefined
}

export function endedByHand(input: DecisionInput): Verdict {
  const advice = `To make it anew, with a new id, ${howToRecreate(input)}.`
  return { blocked: wrongId(input) ?? `It was ${input.ended}, perhaps on purpose. ${advice}` }
}

/** A restored page may be bound to what we have since made anew. Its marker stops a second one, and proves no more. */
export function forgottenSuccessor({ state, resource, expected }: DecisionInput): Verdict | undefined {
  const { kind, address } = resource
  const since = Date.parse(state.bindings.get(address)?.createdAt ?? '')
  const successor = state.unmanaged.find(
    (found) =>
      found.kind === kind &&
      found.live.marker !== undefined &&
      Date.parse(found.live.createdAt ?? '') > since &&
      kind.identity(found.live.spec) === kind.identity(expected),
  )
  if (!successor) return undefined
  const advice = `If it is yours, run \`driftwarden recover ${address}\`. If not, rename or archive it.`
  return {
    blocked: `${successor.live.id} has its name, and may have been made in its place before a restore. ${advice}`,
  }
}

/** The ledger may be lost, or not yet copied in, and what seems missing may be one of these under another name. */
export function ledgerMayBeLost({ state, permissions, resource }: DecisionInput): Verdict | undefined {
  if (permissions.attended || OWNED.terms(state.bindings).length > 0) return undefined
  const marked = withMarker(state.unmanaged).filter((one) => !declaredElsewhere(state, one))
  if (marked.length === 0) return undefined
  const cause = `The ledger owns nothing on ${state.target.name}, yet Driftwarden has written ${someOf(marked.map(({ live }) => live.id))} there`
  return {
    blocked: `${cause}. If the ledger is lost, restore it or run \`driftwarden recover\`. If this is new, run ${apply({ state, resource })}.`,
  }
}

/** An `id:` that was never seen is more likely mistyped than deleted, and making it anew would give a duplicate. */
export function wrongId({ state, resource: { id, address } }: Place): string | undefined {
  const binding = state.bindings.get(address)
  if (!id || binding?.id !== id || binding.createdAt) return undefined
  return `Nothing on ${state.target.name} has the id ${id}. Correct \`id:\`, or take it out.`
}

export function unchangeable(input: DecisionInput, immutable: readonly Difference[]): Verdict {
  const advice = `To replace it, with a new id, ${howToRecreate(input)}.`
  return { blocked: `${pathsOf(immutable)} cannot change in place. ${advice}` }
}

/** What was not read may use a resource, and would break with it or be archived with it. */
export function unreadUsers({ target }: Pick<TargetState, 'target'>, kind: Kind): string | undefined {
  const unread = unreadUsersOf(target, kind).map(({ name }) => name)
  if (unread.length === 0) return undefined
  return `It may be used by a ${unread.join(' or ')}, which ${target.name} does not read. Add that to its \`kinds:\`, or remove this by hand.`
}

/** The kinds that could name one of this kind, and that the target leaves out. */
export function unreadUsersOf({ platform, kinds }: Target, used: Kind): Kind[] {
  const couldUse = ({ traits, mentions }: Kind): boolean =>
    Object.values(traits).some(({ ref }) => ref === used.name) || (mentions !== undefined && used.claims !== undefined)
  return platform.kinds.filter((kind) => !kinds.includes(kind) && couldUse(kind))
}

/** Anyone can give a resource a declared name, so only a person may take one over. */
export function notOurs(input: DecisionInput): Verdict {
  return { blocked: `It is only matched by name. To take it over, run ${apply(input)}.` }
}

export function howToRecreate(input: Place): string {
  const { bundle } = input.resource
  const isBarred = input.state.desired.config.bundles.get(bundle)?.limits.recreate === false
  return `${isBarred ? `have \`limits.recreate\` of bundle ${bundle} raised, then ` : ''}run ${apply(input, ' --recreate')}`
}

type Place = Pick<DecisionInput, 'state' | 'resource'>

function apply({ resource }: Place, flags = ''): string {
  return `\`driftwarden apply ${resource.address}${flags}\``
}

function pathsOf(differences: readonly Difference[]): string {
  return someOf(differences.map(({ path }) => path))
}
