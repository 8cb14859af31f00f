import type { Candidate, Imported, Skipped } from '../../adoption/candidate.ts'
import { choose, labelOf } from '../../adoption/choose.ts'
import { type Declared, declareAll, reportOn } from '../../adoption/declare.ts'
import { type Chooser, chooserOf, type Filter } from '../../adoption/filter.ts'
import { homeBundle, validProject } from '../../adoption/home.ts'
import { holdersOf, linksOf } from '../../adoption/links.ts'
import { NewFiles } from '../../adoption/new-files.ts'
import { assertReadBack, type Written, writeApart, writeByKind } from '../../adoption/write-declarations.ts'
import type { Address } from '../../core/address.ts'
import type { BundleGrant, DesiredState, Target } from '../../core/desired-state.ts'
import { InvalidFiles, UserError } from '../../core/errors.ts'
import { isRemote } from '../../core/external.ts'
import { fieldsWith } from '../../core/field-path.ts'
import { secretLocation } from '../../core/secret-location.ts'
import { Table } from '../../core/table.ts'
import { plural } from '../../core/text.ts'
import type { Project } from '../../declared/working-tree.ts'
import { alertAbout, asPerson, assertNotMigrated, type Engine, targetNamed } from '../../engine/engine.ts'
import { readTarget, wasRead, withTarget } from '../../engine/read-target.ts'
import { valueFinder } from '../../engine/value-digests.ts'
import { Journal } from '../../ledger/journal.ts'
import type { Lease } from '../../ledger/lease.ts'
import { targetPage } from '../../ledger/page.ts'
import { boundAsFound, boundTo } from '../../reconcile/observe/bind.ts'
import { expectedSpec } from '../../reconcile/observe/expected.ts'
import {
  declaredElsewhere,
  type Found,
  keyOf,
  type TargetState,
  unmanagedAddress,
} from '../../reconcile/observe/target-state.ts'

export interface ImportRequest extends Filter {
  dir: string
  target: string
  bundle?: string
  /** A file for each resource, with its long prompts in files beside it. */
  split?: boolean
  /** The ledger is a stack's, which knows nothing of the files until they are pushed. By default, as `stack:` says. */
  stack?: boolean
}

interface Task extends Pick<ImportRequest, 'dir' | 'split'> {
  project: Project
  target: Target
  grant: BundleGrant
  chooser: Chooser
}

/** Declares what is live on a target and that nobody has declared. It writes new files, and nothing to the platform. */
export async function importTarget(base: Engine, request: ImportRequest): Promise<Imported> {
  const engine = asPerson(base)
  await assertNotMigrated(engine)
  const project = await validProject(request.dir, engine.catalog)
  const { config } = project
  const target = targetNamed(config, request.target)
  const need = { what: target.name, fits: ({ targets }: BundleGrant) => targets.includes(target.name) }
  const grant = homeBundle(request.dir, config, request.bundle, need)
  const chooser = chooserOf(request, target.kinds, `target ${target.name}`)
  const run = (lease?: Lease): Promise<Imported> =>
    importFrom(engine, { dir: request.dir, split: request.split, project, target, grant, chooser }, lease)
  return (request.stack ?? config.stack !== undefined) ? run() : withTarget(engine, target, run)
}

/** The files alone do not show what a state in S3 lists, which would then pass for undeclared. */
async function withRemoteStates({ declared }: Engine, desired: DesiredState): Promise<DesiredState> {
  const remote = [...desired.config.bundles.values()].filter(isRemote).map(({ name }) => name)
  if (remote.length === 0) return desired
  const inForce = await declared.load()
  const problems = remote.flatMap((name) => inForce.broken.get(name) ?? [])
  if (problems.length > 0) throw new InvalidFiles(problems)
  const listed = [...inForce.resources].filter(([, { bundle }]) => remote.includes(bundle))
  return { ...desired, resources: new Map([...desired.resources, ...listed]) }
}

/** With a lease, what is imported is bound at once. Without one, each declaration binds itself by its `id:`. */
async function importFrom(
  engine: Engine,
  { dir, split, project, target, grant, chooser }: Task,
  lease?: Lease,
): Promise<Imported> {
  // Listing the credentials of every vault takes a request for each, so it is done only when they are wanted.
  const everything = chooser.kinds.some(({ parent }) => parent)
  const read = await readTarget(engine, await withRemoteStates(engine, project.desired), withoutUnusedParents(target), {
    lease,
    everything,
  })
  if (!wasRead(read)) throw new UserError(`nothing was imported from ${target.name}. ${read.message}`)

  const { state, released } = withDiscardedReleased(read, grant)
  const { candidates, passedOver } = candidatesIn(
    { ...state, values: await valueFinder(engine, state.secrets) },
    grant,
    chooser,
  )
  const location = (name: string): string => secretLocation({ bundle: grant.name }, name)
  const { declared, skipped } = await declareAll(
    lease ? candidates : candidates.map((candidate) => ({ ...candidate, byId: true })),
    {
      project,
      grant,
      catalog: engine.catalog,
      links: linksOf(state, grant),
      reserved: [...state.bindings.keys(), ...state.intents.keys(), ...state.secrets.keys()],
      async stored(names) {
        const found = await engine.secrets.sweep(names.map(location))
        return names.filter((name) => found.has(location(name)))
      },
    },
  )

  const files = new NewFiles(dir)
  let written: Written
  try {
    written = await (split ? writeApart(files, grant.path, declared) : writeByKind(files, grant.path, declared))
    if (split) await assertReadBack(dir, engine.catalog, written)
    if (lease && declared.length > 0) await takeOver(engine, state, lease, declared, released)
  } catch (error) {
    await files.undo()
    throw error
  }
  await alertAbout(engine, await engine.ledger.read(targetPage(target.name)))
  return { bundle: grant.name, ...reportOn(written), skipped: [...passedOver, ...skipped] }
}

/** The target with the policy under which a read looks only into the vaults in use, unless it is told `everything`. */
function withoutUnusedParents(target: Target): Target {
  return { ...target, policy: { ...target.policy, unmanaged: { default: 'ignore' } } }
}

/** What was imported, and whose files were then thrown away, is unmanaged again. `released` are the addresses that it had. */
function withDiscardedReleased(read: TargetState, grant: BundleGrant): { state: TargetState; released: Set<Address> } {
  const discarded = [...read.orphans.values()].filter(
    ({ binding, live }) => binding.bundle === grant.name && !binding.writtenAt && !binding.prune && !live.marker,
  )
  const released = new Set(discarded.map(({ address }) => address))
  const without = <T>(entries: ReadonlyMap<Address, T>): Map<Address, T> =>
    new Map([...entries].filter(([address]) => !released.has(address)))
  const [orphans, bindings] = [without(read.orphans), new Table(without(read.bindings))]
  return { state: { ...read, orphans, bindings, unmanaged: [...read.unmanaged, ...discarded] }, released }
}

function candidatesIn(
  state: TargetState,
  grant: BundleGrant,
  { chooses }: Chooser,
): { candidates: Candidate[]; passedOver: Skipped[] } {
  const isChosen = ({ kind, live }: Found): boolean => chooses(kind, [live.name, live.id])
  const matches = [...state.matches.values()]
  const undecided = new Map(
    matches
      .filter(({ unresolved }) => unresolved)
      .map(({ resource }) => [
        keyOf(resource.kind.name, resource.kind.identity(expectedSpec(resource, state.bindings))),
        resource.address,
      ]),
  )
  const holderOf = holdersOf(state)
  const obstacleTo = ({ kind, live }: Found): string | undefined => {
    const [exposed] = state.values.find([live.name, live.spec])
    if (exposed) return `it holds a value of ${exposed.secret}, which no file may: take that out, and revoke it`
    const owner = declaredElsewhere(state, { kind, live })
    if (owner) return `${owner} declares it already`
    const rival = undecided.get(keyOf(kind.name, kind.identity(live.spec)))
    if (rival) return `${rival} may mean this one: give that an \`id:\`, and import again`
    const foreign = fieldsWith(kind.traits, live.spec, (trait) => trait.ref)
      .map(({ trait, value }) => holderOf(trait.ref ?? '', String(value)))
      .find((holder) => holder && holder.bundle !== grant.name && !grant.uses.includes(holder.bundle))
    return foreign && `it uses ${foreign.address}: import it into bundle ${foreign.bundle}, or one that \`uses\` that`
  }

  const orphans = [...state.orphans.values()]
  const passedOver = orphans
    .filter((orphan) => orphan.binding.bundle === grant.name && isChosen(orphan))
    .map((orphan) => ({
      what: labelOf(orphan),
      reason: `it was declared before: to import it, first run \`driftwarden forget ${orphan.address}\``,
    }))
  const others: Found[] = [
    ...orphans,
    ...state.unmanaged.filter((found) => !isChosen(found)),
    ...matches.flatMap(({ resource: { kind }, live }) => (live ? { kind, live } : [])),
  ]
  const free = state.unmanaged.filter(isChosen).filter((found) => {
    const reason = obstacleTo(found)
    if (reason) passedOver.push({ what: labelOf({ ...found, live: state.values.hide(found.live) }), reason })
    if (reason) others.push(found)
    return !reason
  })
  return { candidates: choose(state.target.name, free, others), passedOver }
}

async function takeOver(
  engine: Engine,
  state: TargetState,
  lease: Lease,
  declared: readonly Declared[],
  released: ReadonlySet<Address>,
): Promise<void> {
  const name = targetPage(state.target.name)
  const found = new Map(state.unmanaged.map((one) => [keyOf(one.kind.name, one.live.id), one]))
  const settled = new Set(released)
  const bindings = declared.map(({ address, resource, candidate: { kind, id, version } }) => {
    const one = found.get(keyOf(kind.name, id))
    if (one) settled.add(unmanagedAddress(state, one))
    // The next scan records `prune`. Until then, throwing the new files away must not put anything at risk.
    const bound = one ? boundAsFound(state, resource, one.live) : boundTo(state, resource, id)
    return [address, { ...bound, prune: undefined, version }] as const
  })
  await lease.keep()
  await engine.ledger.update(name, (draft) => {
    lease.assertHeld()
    for (const address of released) draft.bindings.delete(address)
    for (const [address, binding] of bindings) draft.bindings.set(address, binding)
    const journal = new Journal(engine, name, draft)
    journal.observe([], ({ address }) => settled.has(address))
    journal.audit('import', state.target.name, `Imported ${plural(declared.length, 'resource')}.`)
  })
}
