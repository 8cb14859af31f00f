import type { ZodType } from 'zod'
import type { Catalog } from '../../core/catalog.ts'
import { isFields } from '../../core/data.ts'
import { messageOf, type Problem } from '../../core/errors.ts'
import type { Policy } from '../../core/policy.ts'
import { nodeOf } from '../../core/schema-node.ts'
import { type Entry, type Fault, problemIn } from '../entry.ts'
import { nearest, suggest } from '../nearest.ts'
import type { Contents, ExternalContents } from '../stored/revision.ts'
import { OR_EXCLUDE } from './advice.ts'
import type { Grant, ProjectConfig } from './config.ts'
import { type Declaration, Refusal, type Scope } from './declaration.ts'
import { checkExternal } from './external.ts'
import { ignoreFaults } from './ignore.ts'
import { clamped, layered, limitFaults } from './policy.ts'
import { checkResource, targetOf } from './resource.ts'
import { type DeclarationDocument, declarationKeys, schemasOf } from './schemas.ts'
import { checkSecret } from './secret.ts'
import { faultsOf } from './validate.ts'

/** One revision of a bundle, checked against the config but not yet against other bundles. */
export interface CheckedBundle {
  scope: Scope
  declarations: readonly Declaration[]
  problems: readonly Problem[]
  /** Those that belong to no declaration. */
  warnings: readonly Problem[]
  external?: ExternalContents
  /** The names of the declarations that were refused. */
  refused: ReadonlySet<unknown>
  /** Some file could not be read, so that any name may be declared in it. */
  partial: boolean
}

const NOT_EXTERNAL = { path: [], message: "this was read from another tool's files, and its bundle has no format" }

export function checkBundle(
  contents: Contents,
  grant: Grant,
  projectConfig: ProjectConfig,
  catalog: Catalog,
): CheckedBundle {
  const scope = { catalog, projectConfig, grant, policyOn: inheritance(grant, projectConfig) }
  const declarations: Declaration[] = []
  const problems = [...contents.problems]
  const refused = new Set<unknown>()
  for (const entry of contents.entries) {
    const { declaration, faults } = checkEntry(entry, scope)
    if (declaration) declarations.push(declaration)
    else if (isFields(entry.document)) refused.add(entry.document.name)
    for (const fault of faults) problems.push(problemIn(entry, fault))
  }
  const { warnings = [], external } = contents
  return { scope, declarations, problems, warnings, external, refused, partial: contents.problems.length > 0 }
}

export function schemaFor(document: unknown, catalog: Catalog): ZodType | undefined {
  const kind = isFields(document) ? document.kind : undefined
  return typeof kind === 'string' ? schemasOf(catalog).declarations.get(kind) : undefined
}

/** What can be told of a declaration without the config. */
export function shapeFaults(entry: Entry, catalog: Catalog): readonly Fault[] {
  const { document } = entry
  const schema = schemaFor(document, catalog)
  if (schema && entry.provenance?.unapplied === 'removed') return faultsOf(entry, declarationKeys)
  if (schema) return faultsOf(entry, schema).map((fault) => withLiveName(fault, document, schema))
  // Kubernetes manifests have a `kind` too.
  if (!isFields(document) || typeof document.kind !== 'string' || 'apiVersion' in document) {
    const advice = `give it a kind and a name, move it out of the bundle, ${OR_EXCLUDE}`
    return [{ path: [], message: `this is not a declaration: ${advice}` }]
  }
  const kinds = [...schemasOf(catalog).declarations.keys()]
  const wayPast = nearest(document.kind, kinds) ? '' : `; if the file is another tool's, move it out, ${OR_EXCLUDE}`
  return [{ path: ['kind'], message: `there is no kind ${document.kind}: ${suggest(document.kind, kinds)}${wayPast}` }]
}

/** A name that cannot be part of an address is usually the one that was meant for the platform. */
function withLiveName(fault: Fault, document: unknown, schema: ZodType): Fault {
  if (fault.path.join() !== 'name' || !isFields(document) || typeof document.name !== 'string') return fault
  const field = ['name', 'display_name'].find((key) => nodeOf(schema).child('spec').keys.includes(key))
  return field
    ? { ...fault, message: `${fault.message}; put the name that the platform shows in spec.${field}` }
    : fault
}

/** A declaration whose only fault is in its policy is still given, within the limits, so an old revision can stay. */
function checkEntry(entry: Entry, scope: Scope): { declaration?: Declaration; faults: readonly Fault[] } {
  const { catalog, grant } = scope
  if (entry.provenance && !grant.format) return { faults: [NOT_EXTERNAL] }
  const malformed = shapeFaults(entry, catalog)
  if (malformed.some(({ onlyIfWritten }) => !onlyIfWritten)) return { faults: malformed }

  // Schemas change nothing, and Zod's copy would leave out a key named `__proto__`.
  const document = entry.document as DeclarationDocument
  const { policy: layer } = document
  const faults = layer ? [...limitFaults(layer, grant.limits, grant.name), ...ignoreFaults(document, catalog)] : []
  const policyOn = (target?: string): Policy => clamped(layered(scope.policyOn(target), layer), grant.limits)
  try {
    const kind = catalog.kinds.get(document.kind)
    if (!kind) return { declaration: checkSecret({ entry, document, scope, policy: policyOn() }), faults }
    const target = targetOf(kind, document.target, scope)
    if (malformed.length > 0 && policyOn(target).mode !== 'observe') return { faults: malformed }
    const check = grant.format ? checkExternal : checkResource
    return { declaration: check({ entry, document, scope, kind, target, policy: policyOn(target) }), faults }
  } catch (error) {
    // Even an error that nobody foresaw is only this declaration's fault, so that other bundles go on.
    const fault = error instanceof Refusal ? error.fault : { path: ['spec'], message: messageOf(error) }
    return { faults: [...faults, fault] }
  }
}

function inheritance(grant: Grant, projectConfig: ProjectConfig): Scope['policyOn'] {
  const inherited = (base: Policy): Policy => clamped(layered(base, grant.policy), grant.limits)
  const onNone = inherited(projectConfig.policy)
  const onTarget = new Map([...projectConfig.config.targets].map(([name, { policy }]) => [name, inherited(policy)]))
  return (target = '') => onTarget.get(target) ?? onNone
}
