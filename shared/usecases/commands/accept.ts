import { resolve } from 'node:path'
import writeFileAtomic from 'write-file-atomic'
import type { Accepted } from '../../adoption/accept/accepted.ts'
import { type Edit, editsFor } from '../../adoption/accept/edit-files.ts'
import { revise } from '../../adoption/accept/revise.ts'
import { Unsafe } from '../../adoption/accept/splice.ts'
import { validProject } from '../../adoption/home.ts'
import { linksOf } from '../../adoption/links.ts'
import { originOf } from '../../adoption/terraform/generated-file.ts'
import { type Address, secretCommand } from '../../core/address.ts'
import type { Resource } from '../../core/desired-state.ts'
import { formatProblem, UserError } from '../../core/errors.ts'
import { withValue } from '../../core/field-path.ts'
import type { Live } from '../../core/kind.ts'
import { isCredential, maskTokens } from '../../core/mask.ts'
import { printable, someOf } from '../../core/text.ts'
import type { Difference } from '../../core/trait.ts'
import { fieldsHolding } from '../../declared/credentials.ts'
import { suggest } from '../../declared/nearest.ts'
import { type Project, readProject } from '../../declared/working-tree.ts'
import { toChange } from '../../drift/changes.ts'
import { compare } from '../../drift/compare.ts'
import { widensAccess } from '../../drift/significance.ts'
import { announceAccepted } from '../../engine/announce-accepted.ts'
import { asPerson, assertNotMigrated, type Engine, targetNamed } from '../../engine/engine.ts'
import { readTarget, wasRead } from '../../engine/read-target.ts'
import { findingKey } from '../../ledger/journal.ts'
import { targetPage } from '../../ledger/page.ts'
import { assess, isForeignVersion, isWithdrawal, unwrittenFolder } from '../../reconcile/observe/assess.ts'
import { expectedSpec } from '../../reconcile/observe/expected.ts'
import { assertNotExposed } from '../../reconcile/observe/exposures.ts'
import type { TargetState } from '../../reconcile/observe/target-state.ts'
import { assertWithinRules } from '../../rules/declarations.ts'
import { acceptUnmendable, acceptUnstated } from './accept-unstated.ts'

/** Edits a declaration to say what is live. It writes to no platform, and leaves the files as they were if it fails. */
export async function accept(base: Engine, { dir, address }: { dir: string; address: Address }): Promise<Accepted> {
  const engine = asPerson(base)
  await assertNotMigrated(engine)
  const inForce = await engine.declared.load()
  const watched = inForce.resources.get(address)
  if (watched && (watched.external || (await hasForeignVersion(engine, watched))))
    return acceptUnstated(engine, inForce, watched)
  const project = await validProject(dir, engine.catalog)
  const resource = resourceAt(project, address)
  const target = targetNamed(project.config, resource.target)
  const state = await readTarget(engine, project.desired, target, { focus: { addresses: [address] } })
  if (!wasRead(state)) throw new UserError(`nothing was accepted from ${target.name}. ${state.message}`)
  assertNotExposed(state, address)
  const inFiles = await takeIn(engine, dir, project, state, resource).catch((error: unknown) => {
    if (!(error instanceof Unsafe)) throw error
    throw new UserError(printable(maskTokens(`${address} was left as it is: ${error.message}`)))
  })
  const match = state.matches.get(address)
  if (!match || assess(state, match).unmendable.length === 0) return inFiles
  const { changes, notes } = await acceptUnmendable(engine, await engine.declared.load(), resource)
  return { ...inFiles, changes: [...inFiles.changes, ...changes], notes: [...inFiles.notes, ...notes] }
}

async function hasForeignVersion({ ledger }: Engine, resource: Resource): Promise<boolean> {
  const path = unwrittenFolder(resource)
  if (!path) return false
  const { findings } = await ledger.read(targetPage(resource.target))
  return (
    findings.get(findingKey(resource.address, 'changed'))?.finding.changes.some((change) => change.path === path) ??
    false
  )
}

async function takeIn(
  engine: Engine,
  dir: string,
  project: Project,
  state: TargetState,
  resource: Resource,
): Promise<Accepted> {
  const { address, kind, bundle } = resource
  const nothing: Accepted = { address, changes: [], files: [], remaining: [], notes: [] }
  if (kind.onlyAsserts?.(resource.spec)) throw new Unsafe('it only checks something, so it has no live value to take')
  const live = liveOf(state, resource)
  const { differences: all, ignored, expected } = assess(state, { resource, live, notes: [] })
  const remaining = all.flatMap((difference) => insteadOf(resource, difference) ?? [])
  const differences = all.filter((difference) => !insteadOf(resource, difference))
  if (differences.length === 0 && remaining.length > 0) throw new Unsafe(remaining.join(' '))
  if (differences.length === 0) return nothing
  assertAcceptable(project, resource, differences)

  const goal = ignored
    .filter((difference) => !insteadOf(resource, difference))
    .reduceRight((spec, { segments, declared }) => withValue(kind.traits, spec, segments, declared), live.spec)
  assertWithinRules(project.config, resource, goal)
  const grant = project.config.bundles.get(bundle)
  const { before, after } = revise({
    project,
    resource,
    catalog: engine.catalog,
    goal,
    links: grant ? linksOf(state, grant) : () => undefined,
    reserved: state.secrets.keys(),
    reaches: (revised) =>
      compare(kind.traits, expectedSpec(revised, state.bindings), goal).length === 0 &&
      stillDiffering(state, revised, live).length === 0,
  })
  const edits = await editsFor(dir, project, resource, before, after)
  const revised = await withEdits(dir, edits, async () => {
    const edited = await proved(engine, dir, state, resource, live)
    // If this cannot be recorded, the edit is undone.
    await announceAccepted(engine, state, resource, { before: expected, differences })
    return edited
  })

  const widening = differences.filter((difference) => widensAccess(kind.traits, difference, expected))
  const notes = [
    widening.length > 0 &&
      `It is now declared with more access: ${someOf(widening.map(({ path }) => maskTokens(path)))}.`,
    edits.some((edit) => originOf(edit.before)) &&
      'The next `import --terraform` replaces this edit: make it in Terraform too.',
    ...consequences(state, resource, revised),
  ].filter((note) => note !== false)
  return {
    address,
    changes: differences.map((difference) => toChange(difference, state.values)),
    files: edits.map(({ file }) => file),
    remaining,
    notes,
  }
}

function resourceAt({ desired: { resources, secrets } }: Project, address: Address): Resource {
  const resource = resources.get(address)
  if (resource) return resource
  if (secrets.has(address)) {
    throw new UserError(`${address} is a secret, whose value no file holds: use \`driftwarden secret set\``)
  }
  const sameName = [...resources.keys()].filter((known) => known.endsWith(`/${address}`))
  const advice =
    sameName.length > 0
      ? `did you mean ${sameName.join(' or ')}?`
      : suggest(address, [...resources.keys()], 'to declare what is live, run `driftwarden import`')
  throw new UserError(`nothing is declared as ${address}: ${advice}`)
}

function liveOf({ matches }: TargetState, { address }: Resource): Live {
  const { live, ended, lagging, unresolved, notes = [] } = matches.get(address) ?? {}
  if (unresolved) throw new Unsafe(notes.map(({ message }) => message).join(' '))
  if (lagging) throw new Unsafe('the platform still shows it as it was before the last write: try again shortly')
  if (live) return live
  throw new Unsafe(
    `it ${ended ? `is ${ended}` : 'does not exist'}, so there is nothing to take: if that is meant, remove its declaration`,
  )
}

/** What to do about a difference in something that cannot be read back. */
function insteadOf(resource: Resource, difference: Difference): string | undefined {
  const { address, secrets, folder } = resource
  const { path } = difference
  const apply = `\`driftwarden apply ${address}\``
  if (isWithdrawal(difference))
    return `${path} still holds a secret: declare it again, or run ${apply} to take it away.`
  if (isForeignVersion(resource, difference))
    return 'It has a version that no scan has reported: run `driftwarden scan` first.'
  if (path === folder?.path) {
    return `Its files cannot be read back: put the ones that you want in its folder, and run ${apply}.`
  }
  const secret = secrets.find((field) => field.path === path)
  if (!secret) return undefined
  const set = secretCommand('secret set', secret.address)
  return `${path} may have been overwritten, and cannot be read back: to keep a new value, store it with ${set}; to send ours again, run ${apply}.`
}

function assertAcceptable({ desired }: Project, resource: Resource, differences: readonly Difference[]): void {
  const { file, line, bundle, kind } = resource
  const twin = [...desired.resources.values()].find(
    (other) => other.file === file && other.line === line && other.bundle !== bundle,
  )
  if (twin) {
    throw new Unsafe(
      `its folder is shared with bundle ${twin.bundle}, so ${twin.address} would change too: edit it by hand, with a { var } if the two are to differ`,
    )
  }
  const exposed = differences.find(
    ({ path, segments, live }) =>
      live !== undefined && (isCredential(path) || fieldsHolding(kind.traits, live, isCredential, segments).length > 0),
  )
  if (exposed) {
    throw new Unsafe(
      `${exposed.path} holds what looks like a credential, which no file may: take it out of the live resource, or \`ignore\` that field`,
    )
  }
}

async function withEdits<T>(dir: string, edits: readonly Edit[], prove: () => Promise<T>): Promise<T> {
  const made: Edit[] = []
  try {
    for (const edit of edits) {
      await writeFileAtomic(resolve(dir, edit.file), edit.after)
      made.push(edit)
    }
    return await prove()
  } catch (error) {
    for (const { file, before } of made) await writeFileAtomic(resolve(dir, file), before)
    throw error
  }
}

/** Reads the edited project as any later run will. Gives the resource as it is now declared. */
async function proved(
  engine: Engine,
  dir: string,
  state: TargetState,
  { address }: Resource,
  live: Live,
): Promise<Resource> {
  const { desired, problems } = await readProject(dir, engine.catalog)
  const resource = desired.resources.get(address)
  if (!resource || problems.length > 0) {
    throw new Unsafe(`the edit would make the project invalid (${problems.slice(0, 1).map(formatProblem)})`)
  }
  const others = [...new Set([...state.desired.resources.keys(), ...desired.resources.keys()])].filter(
    (other) => other !== address && state.desired.resources.get(other)?.hash !== desired.resources.get(other)?.hash,
  )
  if (others.length > 0) throw new Unsafe(`the edit would change ${someOf(others)} too: edit it by hand`)
  const left = stillDiffering({ ...state, desired }, resource, live)
  if (left.length > 0) throw new Unsafe(`${someOf(left)} would still differ after the edit: edit it by hand`)
  return resource
}

function stillDiffering(state: TargetState, resource: Resource, live: Live): string[] {
  const { differences } = assess(state, { resource, live, notes: [] })
  return differences.filter((difference) => !insteadOf(resource, difference)).map(({ path }) => path)
}

function consequences({ desired }: TargetState, before: Resource, after: Resource): string[] {
  const pinning = [...desired.resources.values()]
    .filter(({ refs }) => refs.some(({ address, trait }) => address === before.address && trait.pins))
    .map(({ address }) => address)
  return [
    ...after.secrets
      .filter(({ address }) => !desired.secrets.has(address))
      .map(({ path, address }) => `${path} is sent nothing until you run ${secretCommand('secret set', address)}.`),
    ...(pinning.length > 0
      ? [`A ref to it now means this version: run \`driftwarden plan\` to see what that changes in ${someOf(pinning)}.`]
      : []),
  ]
}
