import type { Address } from '../core/address.ts'
import type { DesiredState, Resource, Target } from '../core/desired-state.ts'
import type { Finding } from '../core/finding.ts'
import { inDependencyOrder } from '../core/order.ts'
import { openFindings } from '../ledger/journal.ts'
import { type Page, targetPage } from '../ledger/page.ts'
import { isMinted } from '../reconcile/minting.ts'
import { fieldsBehind, type Knowledge } from '../reconcile/observe/assess.ts'
import { type Declarations, declaredOn } from '../reconcile/observe/declarations.ts'
import type { Focus } from '../reconcile/observe/target-state.ts'
import { type Engine, readSecretRecords } from './engine.ts'

/** Up to this many resources, a direct read of each costs less than the lists. */
export const MAX_FOCUS = 25

export interface PendingWork {
  addresses: Set<Address>
  /** Absent where the whole target must be read. */
  focus?: Focus
  /** The part of it that direct reads are enough for. */
  direct: Required<Pick<Focus, 'addresses' | 'followers'>>
}

/** What the ledger says there is to do on a target with nobody there. */
export async function pendingWork(
  engine: Engine,
  desired: DesiredState,
  target: Target,
  only: 'deliveries' | 'all',
): Promise<PendingWork> {
  const page = await engine.ledger.read(targetPage(target.name))
  const known = { desired, bindings: page.bindings, secrets: await readSecretRecords(engine, desired) }
  const declared = declaredOn({ desired, target })
  const behind = behindOn(declared, known)
  const healable = only === 'all' ? openFindings(page).filter((finding) => isHealable(desired, page, finding)) : []

  const focusOn = (findings: readonly Finding[]): PendingWork['direct'] => {
    const addresses = [...new Set([...behind.map(({ address }) => address), ...withWhatPinsThem(findings, declared)])]
    const inQuestion = new Set([...behind, ...findings].map(({ address }) => address))
    return { addresses, followers: addresses.filter((address) => !inQuestion.has(address)) }
  }
  const direct = focusOn(healable.filter(({ type }) => type === 'changed'))
  const addresses = new Set(focusOn(healable).addresses)
  const isNarrow = addresses.size <= MAX_FOCUS && healable.every(({ type }) => type === 'changed')
  return { addresses, direct, focus: isNarrow ? direct : undefined }
}

const lastBehind = new WeakMap<Declarations, Knowledge & { behind: Resource[] }>()

/** The resources that hold an old value of a secret. While no secret has changed, only a changed binding can add to them. */
function behindOn(declared: Declarations, known: Knowledge): Resource[] {
  const { bindings, secrets } = known
  const last = lastBehind.get(declared)
  const candidates =
    last?.secrets === secrets
      ? declared.at([...last.behind.map(({ address }) => address), ...bindings.changedSince(last.bindings)])
      : declared.withSecrets()
  const isLive = ({ address }: Resource): boolean => bindings.has(address) && !bindings.get(address)?.gone
  const behind = candidates.filter((resource) => fieldsBehind(known, resource).length > 0 && isLive(resource))
  lastBehind.set(declared, { ...known, behind })
  return behind
}

function isHealable({ resources }: DesiredState, { bindings }: Page, { type, address }: Finding): boolean {
  const [resource, binding] = [resources.get(address), bindings.get(address)]
  if (type === 'orphaned') return binding?.mode === 'auto' && Boolean(binding.prune)
  return (type === 'missing' || type === 'changed') && resource?.policy.mode === 'auto' && !isMinted(resource.kind)
}

/** A heal makes a new version, which leaves whatever pins the old one behind. */
function withWhatPinsThem(findings: readonly Finding[], declared: Declarations): Address[] {
  const addresses = findings.map(({ address }) => address)
  return inDependencyOrder(addresses, (address) => declared.pinning(address).map((pin) => pin.address))
}
