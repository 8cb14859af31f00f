import { covers } from '../../core/address.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import { InvalidFiles } from '../../core/errors.ts'
import { CONFIG_FILE } from '../../declared/entry.ts'
import { previewPublish, publishBundles, publishConfig } from '../../declared/publish.ts'
import { sameBytes } from '../../declared/stored/bucket-cache.ts'
import { encodeConfig } from '../../declared/stored/config-revision.ts'
import { KEYS } from '../../declared/stored/format.ts'
import { isBlank } from '../../declared/stored/revision.ts'
import type { Project } from '../../declared/working-tree.ts'
import { audit } from '../../engine/audit.ts'
import type { Engine } from '../../engine/engine.ts'
import type { Selection } from '../../engine/selection.ts'
import { type Plan, plan } from '../queries/plan.ts'

export interface PlannedPush {
  plan: Plan
  /** The bundles whose files are not what the stack has. */
  unpushed: string[]
  /** Whether the same goes for `driftwarden.yaml`. The plan goes by the stack's. */
  configDiffers: boolean
}

/** What `apply` would do once the files were pushed, with that set apart from older drift. Records nothing. */
export async function planWithPush(engine: Engine, project: Project, selection: Selection): Promise<PlannedPush> {
  const baseline = await engine.declared.load()
  const names = bundlesOf(selection, project, baseline)
  const declared = await previewPublish(engine.bucket, engine.catalog, project, names)
  const { broken } = await declared.load({ allowEmpty: selection.prune })
  const problems = names.flatMap((name) => broken.get(name) ?? [])
  if (problems.length > 0) throw new InvalidFiles(problems)

  const unpushed: string[] = []
  for (const name of names) {
    const revision = project.bundles.get(name)?.revision
    if (!revision || revision.contents().external?.unread) continue
    const differs = isBlank(revision)
      ? declarationsOf(baseline).some(({ bundle }) => bundle === name)
      : !(await holds(engine, KEYS.bundle(name), revision.body))
    if (differs) unpushed.push(name)
  }
  return {
    plan: await plan({ ...engine, declared }, selection, baseline),
    unpushed,
    configDiffers: !(await holds(engine, KEYS.config, encodeConfig(project.configEntry.document))),
  }
}

/** The named bundles, or all. Resolves to those that changed. */
export async function pushBundles(
  engine: Engine,
  project: Project,
  names: readonly string[] | undefined,
  allowEmpty: boolean,
): Promise<string[]> {
  const changed = await publishBundles(engine.bucket, engine.catalog, project, names, { allowEmpty })
  for (const name of changed) await recordPush(engine, name)
  return changed
}

/** Resolves to the file's name, if it changed. */
export async function pushConfig(engine: Engine, project: Project): Promise<string[]> {
  if (!(await publishConfig(engine.bucket, engine.catalog, project))) return []
  await recordPush(engine, CONFIG_FILE)
  return [CONFIG_FILE]
}

/** A pipeline may be allowed to write its bundle and nothing else, and its push has landed all the same. */
async function recordPush(engine: Engine, subject: string): Promise<void> {
  await audit(engine, 'push', subject, 'Pushed a new revision.').catch((error: unknown) => {
    engine.log.warn({ subject, error: engine.redactor.explain(error) }, 'a push is not in the history')
  })
}

/** A bundle is pushed whole, so an address selects every bundle that has, or had, something beneath it. */
function bundlesOf({ address, bundle }: Selection, project: Project, baseline: DesiredState): string[] {
  if (bundle !== undefined) return [bundle]
  const names = [...project.bundles.keys()]
  if (address === undefined) return names
  const selected = [project.desired, baseline].flatMap(declarationsOf).filter((one) => covers(address, one.address))
  const owners = new Set(selected.map((one) => one.bundle))
  return owners.size > 0 ? names.filter((name) => owners.has(name)) : [...project.desired.broken.keys()]
}

function declarationsOf({ resources, secrets }: DesiredState): { address: string; bundle: string }[] {
  return [...resources.values(), ...secrets.values()]
}

async function holds({ bucket }: Engine, key: string, body: Uint8Array): Promise<boolean> {
  const stored = await bucket.get(key)
  return typeof stored === 'object' && sameBytes(stored.body, body)
}
