import { addressOf } from '../../core/address.ts'
import { isFields } from '../../core/data.ts'
import type { FileWarning } from '../../core/desired-state.ts'
import type { FindSpec, Warning } from '../../core/kind.ts'
import type { CheckedBundle } from '../check/bundle.ts'
import type { Declaration } from '../check/declaration.ts'
import { pathWarnings } from '../check/ignore.ts'
import type { DeclarationDocument } from '../check/schemas.ts'
import { inOrder, problemIn } from '../entry.ts'

/** The warnings about what is in force. Some need a second declaration, so they wait until all are composed. */
export function warningsOf(bundles: ReadonlyMap<string, CheckedBundle>): FileWarning[] {
  const resources = [...bundles.values()].flatMap(({ declarations }) =>
    declarations.flatMap(({ resource }) => resource ?? []),
  )
  const byName = new Map(resources.map(({ address, spec }) => [address, spec]))
  const byId = new Map(resources.map(({ target, kind, id = '', spec }) => [addressOf(target, kind.name, id), spec]))

  function ofKind({ entry, resource }: Declaration): Warning[] {
    if (!resource?.kind.warnings || entry.provenance?.unapplied === 'removed') return []
    const find: FindSpec = (kind, named) =>
      isFields(named)
        ? byName.get(addressOf(resource.target, kind, String(named.ref).replace(/^.*\//, '')))
        : byId.get(addressOf(resource.target, kind, String(named)))
    const found = resource.kind.warnings((entry.document as DeclarationDocument).spec, find)
    return found.map((warning) => ({ ...warning, path: ['spec', ...warning.path] }))
  }

  return [...bundles].flatMap(([bundle, { declarations, warnings, scope }]) => {
    const ofPolicy = ({ entry, resource }: Declaration): Warning[] => {
      const { policy } = entry.document as DeclarationDocument
      return policy && resource ? pathWarnings(policy, [], [resource.kind]) : []
    }
    const ofConfig = scope.projectConfig.warnings.filter((warning) => warning.bundle === bundle)
    const ofDeclarations = declarations.flatMap((declaration) => {
      const found: Warning[] = [...(declaration.entry.warnings ?? []), ...ofPolicy(declaration), ...ofKind(declaration)]
      return found.map(({ refused, ...fault }) => ({ ...problemIn(declaration.entry, fault), refused }))
    })
    return inOrder([...ofConfig, ...warnings, ...ofDeclarations]).map((warning) => ({ ...warning, bundle }))
  })
}
