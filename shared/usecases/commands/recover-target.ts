import type { Address } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import type { FindingDraft } from '../../core/finding.ts'
import type { Kind, Live } from '../../core/kind.ts'
import { Table } from '../../core/table.ts'
import type { Engine } from '../../engine/engine.ts'
import { readTarget, wasRead } from '../../engine/read-target.ts'
import type { Binding } from '../../ledger/binding.ts'
import { withoutPruning } from '../../ledger/binding.ts'
import { Journal } from '../../ledger/journal.ts'
import type { Lease } from '../../ledger/lease.ts'
import { type Page, targetPage } from '../../ledger/page.ts'
import { anyValueHeld } from '../../reconcile/observe/assess.ts'
import { ownershipOf } from '../../reconcile/observe/bind.ts'
import type { MatchedResource, TargetState } from '../../reconcile/observe/target-state.ts'
import { revertedFindings } from '../../reconcile/plan/change-findings.ts'
import { examinePage, findEarlier, type PageEvidence, savePage } from './recover-page.ts'

export interface ProposedBinding {
  address: Address
  bundle: string
  id: string
  /** `ledger`: an earlier version of a page, or what is left of a damaged one. A marker is never evidence of ownership. */
  evidence: 'id' | 'ledger' | 'name'
  /** The secrets that it will be sent, or that will be put in something new which refs it. */
  secrets: Address[]
  /** Anyone can give a resource a declared name, so a person must confirm this very one. */
  needsConfirmation: boolean
}

/** A declaration for which the evidence gives no live resource. */
export interface Unbound {
  address: Address
  /** Several resources could be meant, so a person must act. Otherwise there is none. */
  blocked: boolean
  reason: string
}

export interface TargetEvidence extends PageEvidence {
  state: TargetState
  /** Each binding as it is if no proposal is taken. */
  bindings: Map<Address, Binding>
  /** What each proposal makes of its binding. */
  proposals: Map<ProposedBinding, Binding>
  unbound: Unbound[]
}

type IsSelected = (resource: Resource) => boolean

const NOT_FOUND =
  'Nothing live has its name, so `apply` or `auto` mode will create it. If it was archived on purpose or renamed, first take out its declaration or give it `id:`.'

/** Holds a target's page against what is live, and writes nothing. A target that cannot be read gives its finding. */
export async function examineTarget(
  engine: Engine,
  desired: DesiredState,
  target: Target,
  isSelected: IsSelected,
  lease?: Lease,
): Promise<TargetEvidence | FindingDraft> {
  const evidence = await examinePage(engine, targetPage(target.name))
  const page = withUnlistable(evidence.page, desired, target)
  const read = (from: Page): Promise<TargetState | FindingDraft> =>
    readTarget(engine, desired, target, { page: from, lease, everything: true })
  const first = await read(page)
  if (!wasRead(first)) return first

  // An old page may be bound to what has since been made anew. The successor shows only once that binding is set aside.
  const ended = new Set(withPossibleSuccessor(first, isSelected))
  const others = [...page.bindings].filter(([address]) => !ended.has(address))
  const state = ended.size > 0 ? await read({ ...page, bindings: new Table(others) }) : first
  if (!wasRead(state)) return state

  const bindings = new Map(state.bindings)
  for (const [address, old] of first.bindings) {
    const successor = state.bindings.get(address)
    if (ended.has(address)) bindings.set(address, successor ? withSpent(successor, old.spent) : old)
  }
  const matches = [...state.matches.values()].filter(({ resource }) => isWritten(resource))
  for (const { resource, live } of matches) {
    const binding = bindings.get(resource.address)
    if (binding && live) bindings.set(resource.address, withHoldings(state, resource, binding, live))
  }
  const selected = matches.filter(({ resource }) => isSelected(resource))
  const known = { ...evidence, state, bindings }
  const proposals = await propose(engine, known, selected)
  return {
    ...known,
    proposals,
    unbound: evidence.recovery ? selected.flatMap((match) => whyUnbound(match, bindings)) : [],
  }
}

/** Saves the page, with the proposals that were `taken`. False if another run has mended it meanwhile. */
export async function saveTarget(
  engine: Engine,
  evidence: TargetEvidence,
  taken: readonly ProposedBinding[],
  lease: Lease,
): Promise<boolean> {
  const { name, state, proposals } = evidence
  const bindings = new Map(evidence.bindings)
  const isTaken = new Set(taken)
  for (const [proposal, binding] of proposals) if (isTaken.has(proposal)) bindings.set(proposal.address, binding)
  // What these were sent must not be sent to a new resource either, whatever becomes of them.
  const spent = new Set([
    ...state.spent,
    ...state.unmanaged.flatMap(({ kind, live }) => spentBy(kind, live)),
    ...[...bindings.values(), ...evidence.page.bindings.values()].flatMap((binding) => binding.spent ?? []),
  ])
  await lease.keep()
  return savePage(engine, evidence, (draft) => {
    lease.assertHeld()
    draft.bindings = new Table(bindings)
    draft.intents = state.intents.copy()
    if (spent.size > 0) draft.spent = [...spent]
    const journal = new Journal(engine, name, draft)
    for (const finding of revertedFindings(state)) journal.reverted(finding)
    for (const { address, id, evidence } of taken)
      if (evidence === 'name') journal.audit('recover', address, `Took over ${id}, which has its name.`)
    const restored = taken.filter(({ evidence }) => evidence !== 'name').length
    if (restored > 0)
      journal.audit('recover', state.target.name, `Restored ${restored} of its bindings from the evidence.`)
  })
}

async function propose(
  engine: Engine,
  { name, state, bindings, recovery }: Omit<TargetEvidence, 'proposals' | 'unbound'>,
  selected: readonly MatchedResource[],
): Promise<TargetEvidence['proposals']> {
  const found = selected.flatMap(({ resource, live }) => {
    const binding = live && bindings.get(resource.address)
    return binding && (binding.matched || recovery) ? [{ resource, binding }] : []
  })
  const byName = found.filter(({ binding }) => binding.matched)
  const ownedIn = (page: Page | undefined, { resource, binding }: (typeof found)[number]): Binding | undefined => {
    const old = page?.bindings.get(resource.address)
    return old?.id === binding.id && old.bundle === resource.bundle && !old.matched ? old : undefined
  }
  // A page that was put back from a backup has later versions behind it.
  const { earlier } =
    byName.length > 0 ? await findEarlier(engine, name, (page) => byName.some((one) => ownedIn(page, one))) : {}
  const toBeMade = [...state.matches.values()].filter(({ live, resource }) => !live && resource.secrets.length > 0)
  const waitingOn = groupBy(
    toBeMade.flatMap(({ resource }) => resource.refs.map(({ address }) => ({ address, resource }))),
    ({ address }) => address,
  )

  return new Map(
    found.map((one): [ProposedBinding, Binding] => {
      const { resource, binding } = one
      const { address, bundle } = resource
      const old = binding.matched && ownedIn(earlier?.page, one)
      const evidence = binding.matched && !old ? 'name' : resource.id === binding.id ? 'id' : 'ledger'
      const receivers = [resource, ...(waitingOn.get(address) ?? []).map((ref) => ref.resource)]
      const secrets = [...new Set(receivers.flatMap((receiver) => receiver.secrets.map((field) => field.address)))]
      const needsConfirmation = evidence === 'name' && secrets.length > 0
      return [
        { address, bundle, id: binding.id, evidence, secrets, needsConfirmation },
        old ? withSpent(withoutPruning(old), binding.spent) : { ...binding, matched: undefined },
      ]
    }),
  )
}

function isWritten({ policy, kind, spec }: Resource): boolean {
  return policy.mode !== 'observe' && !kind.onlyAsserts?.(spec)
}

function withPossibleSuccessor({ matches, unmanaged }: TargetState, isSelected: IsSelected): Address[] {
  const kinds = new Set(unmanaged.map(({ kind }) => kind))
  return [...matches.values()].flatMap(({ resource, ended }) =>
    ended && kinds.has(resource.kind) && isWritten(resource) && isSelected(resource) ? resource.address : [],
  )
}

/** What cannot be listed, such as a sealed secret, is known only from the page, which may have lost it. So it is taken to be there. */
function withUnlistable(page: Page, { resources }: DesiredState, target: Target): Page {
  const presumed = [...resources.values()].flatMap((resource): [Address, Binding][] => {
    const live = resource.target === target.name && isWritten(resource) && resource.kind.presume?.(resource.spec)
    return live ? [[resource.address, { ...ownershipOf(resource), id: live.id, matched: true }]] : []
  })
  return { ...page, bindings: new Table([...presumed, ...page.bindings]) }
}

/** A name match whose marker does not say what it holds may hold any old value, and so keeps them all from being revoked. */
function withHoldings(state: TargetState, resource: Resource, binding: Binding, live: Live): Binding {
  const unknown = binding.matched && anyValueHeld(state, resource)
  const held = unknown ? { ...binding, sent: { ...unknown, ...binding.sent } } : binding
  // Where we know of this marker, the binding has its fingerprints already.
  const isTold = resource.secrets.every(({ path }) => binding.sent?.[path]?.generation)
  return isTold ? held : withSpent(held, spentBy(resource.kind, live))
}

/** Which field a fingerprint is of cannot be told without the secret's record, so each one counts as spent. */
function spentBy({ traits }: Kind, { marker = '' }: Live): string[] {
  const sendsOnce = Object.values(traits).some(({ secret }) => secret === 'once')
  return (sendsOnce && marker.match(/(?<= [0-9a-f]{8}:\d+:)[0-9a-f]{16}\b/g)) || []
}

function withSpent(binding: Binding, spent: readonly string[] = []): Binding {
  return spent.length > 0 ? { ...binding, spent: [...new Set([...(binding.spent ?? []), ...spent])] } : binding
}

function whyUnbound({ resource, unresolved, notes }: MatchedResource, bindings: TargetEvidence['bindings']): Unbound[] {
  const { address } = resource
  if (unresolved) return [{ address, blocked: true, reason: notes.map(({ message }) => message).join(' ') }]
  return bindings.has(address) ? [] : [{ address, blocked: false, reason: NOT_FOUND }]
}
