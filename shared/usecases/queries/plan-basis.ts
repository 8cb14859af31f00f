import { digest, groupBy, omit } from '../../core/data.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import { CONFIG_FILE } from '../../declared/entry.ts'
import { permissionsFor, type Selection } from '../../engine/selection.ts'
import type { TargetState } from '../../reconcile/observe/target-state.ts'

/** What a plan was made from, by which a later run can tell whether that has moved. */
export interface Basis {
  /** A digest of the config, and of each bundle that the selection reaches. */
  files: Record<string, string>
  /** By target: the workspace that its key opened. */
  workspaces: Record<string, string>
}

export function basisOf(desired: DesiredState, selection: Selection, states: readonly TargetState[]): Basis {
  const workspaces = states.flatMap(({ target, workspace }) => (workspace ? [[target.name, workspace] as const] : []))
  return { files: digestFiles(desired, selection), workspaces: Object.fromEntries(workspaces) }
}

/** Of what the files mean. Comments, layout and the folder of the checkout do not count, nor does what is never written. */
export function digestFiles(desired: DesiredState, selection: Selection): Basis['files'] {
  const { config, resources, secrets, external } = desired
  const declarations = [
    ...[...resources.values()].map(({ address, bundle, hash, id, movedFrom, policy }) => ({
      address,
      bundle,
      meaning: [hash, id, movedFrom, policy],
    })),
    ...[...secrets.values()].map((secret) => ({
      address: secret.address,
      bundle: secret.bundle,
      meaning: omit({ ...secret }, ['file', 'line']),
    })),
  ].sort((a, b) => (a.address < b.address ? -1 : 1))
  const { covers } = permissionsFor(desired, selection)
  const bundles = [...groupBy(declarations, ({ bundle }) => bundle)]
    .filter(([name, declared]) => !external.has(name) && declared.some(covers))
    .map(([name, declared]) => [`bundle ${name}`, digest(declared)])
  const targets = [...config.targets.values()].map(({ name, platform, kinds, settings, policy }) => [
    name,
    platform.name,
    kinds.map((kind) => kind.name),
    settings,
    policy,
  ])
  return {
    [CONFIG_FILE]: digest([targets, [...config.bundles.values()], config.rules]),
    ...Object.fromEntries(bundles),
  }
}
