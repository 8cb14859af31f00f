import { rm } from 'node:fs/promises'
import { basename, dirname, resolve } from 'node:path'
import writeFileAtomic from 'write-file-atomic'
import type { Candidate, Imported, Skipped } from '../../adoption/candidate.ts'
import { declareAll, reportOn } from '../../adoption/declare.ts'
import { chooserOf, type Filter } from '../../adoption/filter.ts'
import { homeBundle, validProject } from '../../adoption/home.ts'
import { NewFiles, projectPath } from '../../adoption/new-files.ts'
import { earlierFile, generatedText, PIPED } from '../../adoption/terraform/generated-file.ts'
import { observed } from '../../adoption/terraform/observe.ts'
import { type Address, addressOf } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import type { BundleGrant, Config, Resource, Target } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import { maskTokens } from '../../core/mask.ts'
import { someOf } from '../../core/text.ts'
import { slugOf } from '../../declared/slug.ts'
import { type Instance, readState, receiveState } from '../../declared/terraform/state.ts'
import { type Translated, translate } from '../../declared/terraform/translate.ts'
import { type Engine, targetNamed } from '../../engine/engine.ts'
import { targetPage } from '../../ledger/page.ts'

/** The filter chooses what is added. What the state's file has already stays in it, for as long as the state has it. */
export interface TerraformRequest extends Filter {
  dir: string
  /** A state file or the output of `terraform show -json`; relative to `dir`, unless it is absolute. Or its bytes. */
  file: string | AsyncIterable<Uint8Array>
  bundle?: string
  /** Needed for each platform of which the bundle has several targets. */
  target?: string | readonly string[]
}

export interface TerraformImported extends Imported {
  /** What an earlier run declared, and this one does not. */
  removed: Address[]
}

/** Declares the resources of a Terraform state in `observe` mode, in one file for that state. It calls no platform. */
export async function importTerraform(engine: Engine, request: TerraformRequest): Promise<TerraformImported> {
  const { dir, file } = request
  const { catalog } = engine
  const { chooses } = chooserOf(request, [...catalog.kinds.values()], 'Driftwarden')
  const [path, shownAs] = typeof file === 'string' ? [projectPath(dir, file), file] : [PIPED, 'standard input']
  const { lineage, instances } = await (typeof file === 'string'
    ? readState(resolve(dir, file), shownAs)
    : receiveState(file, shownAs))
  const project = await validProject(dir, catalog)
  const named = [request.target ?? []].flat().map((name) => targetNamed(project.config, name))
  const grant = homeBundle(dir, project.config, request.bundle, {
    what: named.map(({ name }) => name).join(' and ') || 'these platforms',
    fits: ({ targets }) => named.every(({ name }) => targets.includes(name)),
  })

  const results = instances.map((instance) => {
    const translated = translate(instance, catalog)
    if ('reason' in translated) return { what: translated.label, reason: translated.reason }
    const target = targetFor(translated, project.config, grant, named)
    return typeof target === 'string' ? { ...observed(translated, target), provider: instance.provider } : target
  })
  const found = results.filter((one) => 'spec' in one)
  const origin = { path, lineage }
  const ids = new Set(found.map(({ target, id }) => `${target} ${id}`))
  const replaced = await earlierFile(dir, project, grant.name, { ...origin, ids })
  const inFile = groupBy(project.desired.resources.values(), (resource) => resource.file === replaced)
  const watched = new Set((inFile.get(true) ?? []).flatMap(({ address, target, id }) => [address, `${target} ${id}`]))
  const wanted = found.filter(
    ({ kind, target, id, name, label, spec }) =>
      watched.has(`${target} ${id}`) ||
      watched.has(addressOf(target, kind.name, name)) ||
      chooses(kind, [String(spec.name ?? spec.display_name ?? name), id, label]),
  )
  const { free, taken } = await apartFrom(engine, inFile.get(false) ?? [], wanted)
  const { declared, skipped: refused } = await declareAll(free, { project, catalog, grant, replaced })
  const skipped = [...results.filter((one) => 'reason' in one), ...taken, ...refused]
  if (!replaced && skipped.length > 0 && skipped.length === instances.length) {
    throw nothingTaken(shownAs, instances, skipped)
  }

  let written = replaced
  const text = generatedText(origin, declared)
  // While the state has any resource, its file stays, to show the next run that something was once taken from it.
  if (replaced)
    await (instances.length > 0 ? writeFileAtomic(resolve(dir, replaced), text) : rm(resolve(dir, replaced)))
  else if (declared.length > 0) written = await addFile(dir, grant, path, text)

  const report = reportOn(new Map(written && declared.length > 0 ? [[written, declared]] : []))
  const kept = new Set(declared.map(({ address }) => address))
  return {
    bundle: grant.name,
    ...report,
    notes: [...aboutAliases(wanted), ...report.notes],
    skipped,
    removed: (inFile.get(true) ?? []).map(({ address }) => address).filter((address) => !kept.has(address)),
  }
}

function nothingTaken(shownAs: string, instances: readonly Instance[], skipped: readonly Skipped[]): UserError {
  const typeOf = new Map(instances.map(({ address, type }) => [maskTokens(address), type]))
  const causes = [...groupBy(skipped, ({ reason }) => reason)].map(
    ([reason, group]) => `${someOf([...new Set(group.map(({ what }) => typeOf.get(what) ?? what))], 20)} (${reason})`,
  )
  return new UserError(
    `nothing was imported, since every resource in ${shownAs} is skipped: ${someOf(causes, 10)}. Check that this is the right state`,
  )
}

function targetFor(
  { kind, label: what }: Translated,
  config: Config,
  grant: BundleGrant,
  named: readonly Target[],
): string | Skipped {
  const [platform] = kind.name.split('.')
  const onPlatform = (names: readonly string[]): string[] =>
    names.filter((name) => config.targets.get(name)?.platform.name === platform)
  const chosen = onPlatform(named.map(({ name }) => name))
  const [target, ...others] = chosen.length > 0 ? chosen : onPlatform(grant.targets)
  if (target === undefined) {
    return { what, reason: `bundle ${grant.name} has no ${platform} target: add one in driftwarden.yaml` }
  }
  if (others.length === 0) return target
  throw new UserError(`${what} could be on ${[target, ...others].join(' or ')}: say which with --target`)
}

/** Sets aside what another declaration has already, by its `id:` or by its binding. */
async function apartFrom(
  { ledger }: Engine,
  declared: readonly Resource[],
  candidates: readonly Candidate[],
): Promise<{ free: Candidate[]; taken: Skipped[] }> {
  const targets = [...new Set(candidates.map(({ target }) => target))]
  const pages = await Promise.all(targets.map((target) => ledger.read(targetPage(target))))
  const bound = new Map(pages.flatMap(({ bindings }) => [...bindings]))
  const holders = new Map(
    declared.map((one) => [`${one.target} ${one.kind.name} ${one.id ?? bound.get(one.address)?.id}`, one]),
  )
  const taken: Skipped[] = []
  const free = candidates.filter(({ target, kind, id, label }) => {
    const holder = holders.get(`${target} ${kind.name} ${id}`)
    if (holder) taken.push({ what: label, reason: `it is declared already, as ${holder.address} in ${holder.file}` })
    return !holder
  })
  return { free, taken }
}

/** Named after the state file, or after its folder where the file has Terraform's usual name. */
async function addFile(dir: string, grant: BundleGrant, statePath: string, text: string): Promise<string> {
  const stem = basename(statePath).replace(/(?:\.tfstate)?(?:\.json)?$/, '')
  const slug = slugOf(stem === 'terraform' ? basename(dirname(statePath)) : stem, 'state')
  const files = new NewFiles(dir)
  return files.add(grant.path, `terraform-${slug}`, text).catch(async (error: unknown) => {
    await files.undo()
    throw error
  })
}

function aboutAliases(placed: readonly { target: string; provider?: string }[]): Imported['notes'] {
  const message =
    'The state has several providers or provider configurations for this platform, and all were taken to mean this target. What is in another account will be reported as missing.'
  return [...groupBy(placed, ({ target }) => target)]
    .filter(([, group]) => new Set(group.map(({ provider }) => provider)).size > 1)
    .map(([address]) => ({ address, message }))
}
