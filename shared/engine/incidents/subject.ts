import { type Address, addressOf, isOfKind, parseAddress } from '../../core/address.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import type { Kind } from '../../core/kind.ts'
import type { Sessions } from '../../core/session.ts'
import { suggest } from '../../declared/nearest.ts'
import { BINDINGS_BY_ID, type Binding } from '../../ledger/binding.ts'
import { DamagedPage, onlyDamage } from '../../ledger/damage.ts'
import { openFindings } from '../../ledger/journal.ts'
import { emptyPage, type Page, targetPage } from '../../ledger/page.ts'
import { ledgerIn } from '../../reconcile/observe/bind.ts'
import { createReader } from '../../reconcile/observe/reader.ts'
import type { TargetState } from '../../reconcile/observe/target-state.ts'
import { connect } from '../connect.ts'
import { type Engine, targetNamed } from '../engine.ts'
import { readTarget, wasRead } from '../read-target.ts'

/** What the declarations and the ledger say of a target. A `TargetState` is one. */
export type Known = Pick<TargetState, 'desired' | 'target' | 'bindings'>

/** The live resource that an incident is about. It need not be declared. */
export interface Subject {
  known: Known
  address: Address
  id: string
  kind: Kind
  sessions: Sessions
  resource: Resource | undefined
  binding: Binding | undefined
}

/** A damaged page gives no bindings, since it must not stand in the way of stopping something. */
export async function readKnown(
  engine: Engine,
  desired: DesiredState,
  target: Target,
): Promise<Known & { page: Page }> {
  const stored = await engine.ledger.read(targetPage(target.name)).catch(onlyDamage)
  const page = stored instanceof DamagedPage ? emptyPage() : stored
  return { desired, target, page, bindings: ledgerIn(page, desired, target).bindings }
}

/** The address of a live resource: its declaration's or, where it has none, the one that its id makes. */
export function addressOfId({ target, bindings }: Known, kind: string, id: string): Address {
  for (const [address] of BINDINGS_BY_ID.find(bindings, id)) if (isOfKind(address, kind)) return address
  return addressOf(target.name, kind, id)
}

export function subjectOf(known: Known, kind: Kind, id: string, address = addressOfId(known, kind.name, id)): Subject {
  const { sessions } = kind
  if (!sessions) throw new UserError(`a ${kind.name} runs no sessions`)
  const [resource, binding] = [known.desired.resources.get(address), known.bindings.get(address)]
  return { known, address, id, kind, sessions, resource, binding }
}

/** Finds what an address means in the ledger or, failing that and if it may, by reading the platform. */
export async function findSubject(engine: Engine, address: Address, from: 'ledger' | 'platform'): Promise<Subject> {
  const desired = await engine.declared.load()
  const { scope, kind: kindName, name } = parseAddress(address)
  const unknown = (): UserError => new UserError(`${address} is no agent that is known: ${advice(desired, address)}`)
  const kind = engine.catalog.kinds.get(kindName)
  if (!kind?.sessions || !name) throw unknown()
  const target = targetNamed(desired.config, scope)
  if (!target.platform.kinds.includes(kind)) throw unknown()

  const known = await readKnown(engine, desired, target)
  const resource = desired.resources.get(address)
  const id = known.bindings.get(address)?.id ?? resource?.id
  if (id) return subjectOf(known, kind, id, address)
  if (resource) {
    const state = from === 'platform' ? await readTarget(engine, desired, target) : undefined
    const matched = state && wasRead(state) && state.bindings.get(address)
    if (matched) return subjectOf(state, kind, matched.id, address)
    const cause = state && !wasRead(state) ? state.message : 'No scan has found it live.'
    throw new UserError(`the id of ${address} is not known. ${cause} If it exists, name it as ${scope}/${kindName}/ID`)
  }

  const byId = subjectOf(known, kind, name)
  if (byId.binding || openFindings(known.page).some((finding) => finding.address === address)) return byId
  const client = from === 'platform' && (await connect(engine, target))
  if (client && (await kind.get?.(readerFor(engine, known, client), name))) return byId
  throw unknown()
}

export function readerFor({ clock }: Engine, known: Known, client: unknown): ReturnType<typeof createReader> {
  return createReader({ ...known, full: false, startedAt: clock.now() }, client)
}

function advice({ resources }: DesiredState, address: Address): string {
  const agents = [...resources.values()].filter(({ kind }) => kind.sessions)
  const meant = agents.filter(
    (agent) => agent.name === address || resources.get(address)?.dependsOn.includes(agent.address),
  )
  if (meant.length > 0) return `did you mean ${meant.map((agent) => agent.address).join(' or ')}?`
  const addresses = agents.map((agent) => agent.address)
  return suggest(address, addresses, 'name one as TARGET/KIND/NAME, or as TARGET/KIND/ID')
}
