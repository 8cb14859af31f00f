import type { Address } from '../core/address.ts'
import { addressOf, parseAddress, SECRET_KIND, secretArgument } from '../core/address.ts'
import type { Resource } from '../core/desired-state.ts'
import type { Kind, Live } from '../core/kind.ts'
import type { Platform } from '../core/platform.ts'
import { renewalTime } from '../core/rotation-settings.ts'
import { someOf } from '../core/text.ts'
import type { ConsumersOf, SecretRecord, SecretRecords } from '../ledger/secret-record.ts'
import { currentValue, formerRecords } from '../ledger/secret-record.ts'
import { recordFor } from './observe/assess.ts'
import type { Orphan, TargetState } from './observe/target-state.ts'
import type { DecisionInput, PlanInput } from './plan/decision-input.ts'
import { mayHeal, mayRecreate } from './plan/decision-input.ts'
import type { Verdict } from './plan/permissions.ts'

// All that the engine does differently for a minted kind, such as a Halos token. One cannot be edited, and its value
// is shown once. So it is the rotation of the secret that it owns, and not a step, that makes and replaces it.
// For any other kind, each function here gives the answer that changes nothing.

export function isMinted(kind: Kind): boolean {
  return kind.issuer !== undefined
}

export function mintsSomething({ kinds }: Pick<Platform, 'kinds'>): boolean {
  return kinds.some(isMinted)
}

/** The id of the one that rotation last minted, which outranks any binding. */
export function mintedId(state: TargetState, resource: Resource): string | undefined {
  return isMinted(resource.kind) ? currentValue(ownedRecord(state, resource))?.handle : undefined
}

/** During an overlap two have one name, so one that we would rotate is never told by it. */
export function mayMatchByName({ kind, policy }: Resource): boolean {
  return !isMinted(kind) || policy.mode === 'observe'
}

/** The ids and markers of what rotation has issued and will retire, which is therefore not unmanaged. */
export function issuedIds({ desired, secrets }: TargetState): Set<string> {
  const former = formerRecords(desired, secrets)
  // No rotation will ever retire the last value of a secret that is no longer declared.
  const tended = [...secrets].flatMap(([address, { values, current }]) =>
    values.filter(({ id }) => !former.has(address) || id !== current),
  )
  return new Set(tended.flatMap(({ id, handle }) => [id, handle ?? id]))
}

/** The minted orphans, each with what holds its value. Pruning revokes that, and the holders may be on other targets. */
export async function withHolders(
  { orphans, secrets }: TargetState,
  readConsumers: (secrets: SecretRecords) => Promise<ConsumersOf>,
): Promise<Orphan[]> {
  const minted = [...orphans.values()].filter(({ kind }) => isMinted(kind))
  if (minted.length === 0) return []
  const consumersOf = await readConsumers(secrets)
  return minted.map((orphan) => {
    const holders = consumersOf(secrets.get(secretOfOrphan(orphan, secrets))).map(({ address }) => address)
    return { ...orphan, holders: [...new Set(holders)].sort() }
  })
}

/** Any drift calls for a new one, which only a person can mint. */
export function decideMint(input: DecisionInput): Verdict | undefined {
  const { state, permissions, resource, live, ended, differences, now } = input
  if (!isMinted(resource.kind)) return undefined
  if (!mayHeal(input) || (live && differences.length === 0 && !isExpiring(state, resource, live, now))) return {}

  const endedByUs = (currentValue(ownedRecord(state, resource))?.state ?? 'active') !== 'active'
  if (ended && ended !== 'expired' && !endedByUs && !mayRecreate(input)) {
    return { blocked: `It was ${ended}, perhaps on purpose. To mint a new one, run ${mintCommand(state, resource)}.` }
  }
  return permissions.attended ? { mint: true } : { blocked: `Only a person can mint one. Run ${mintCommand(state)}.` }
}

/** Why an orphan may not be revoked yet: something still relies on its value. */
export function valueInUse(
  { state: { desired, secrets }, permissions }: PlanInput,
  orphan: Orphan,
): string | undefined {
  if (!isMinted(orphan.kind)) return undefined
  const secret = secretOfOrphan(orphan, secrets)
  const location = secrets.get(secret)?.location
  const named = [...desired.secrets.values(), ...desired.config.secrets].some((other) => other.location === location)
  if (named) return `Its value is still in use as the secret ${secret}. Stop using that first.`
  // A person may take a token away together with the orphans that hold it.
  const holders = (orphan.holders ?? []).filter((holder) => !permissions.attended || desired.resources.has(holder))
  if (holders.length === 0) return undefined
  const advice = `Once that has another value, or is gone, run \`driftwarden apply ${orphan.address} --prune\`.`
  return `Its value is still held by ${someOf(holders)}. ${advice}`
}

export function isExpiring(state: TargetState, resource: Resource, { createdAt, expiresAt }: Live, now: Date): boolean {
  if (!isMinted(resource.kind) || createdAt === undefined || expiresAt === undefined) return false
  return now >= renewalTime(createdAt, expiresAt, state.desired.secrets.get(secretOwnedBy(resource))?.before)
}

/** What a finding advises. One that someone `ended` is not due, so it has to be named. */
export function mintRemedy(state: TargetState, resource: Resource, ended: boolean): string | undefined {
  if (!isMinted(resource.kind)) return undefined
  if (resource.policy.mode === 'observe') return 'It is only observed: put it right with the tool that owns it.'
  return `To mint one, run ${mintCommand(state, ended ? resource : undefined)}.`
}

function mintCommand({ target }: TargetState, resource?: Resource): string {
  const variable = target.platform.sessionVariable
  const which = resource ? secretArgument(secretOwnedBy(resource)) : '--due'
  return `\`driftwarden rotate ${which}\`${variable ? ` with ${variable} set` : ''}`
}

function ownedRecord(state: TargetState, resource: Resource): SecretRecord | undefined {
  return recordFor(state, { address: secretOwnedBy(resource) })
}

function secretOwnedBy({ bundle, name }: Pick<Resource, 'bundle' | 'name'>): Address {
  return addressOf(bundle, SECRET_KIND, name)
}

/** By its id where that is on record, since a rename may have moved the binding and not yet the secret. */
function secretOfOrphan({ address, binding }: Orphan, secrets: SecretRecords): Address {
  const [onRecord] = [...secrets].find(([, record]) => currentValue(record)?.handle === binding.id) ?? []
  return onRecord ?? secretOwnedBy({ bundle: binding.bundle, name: parseAddress(address).name })
}
