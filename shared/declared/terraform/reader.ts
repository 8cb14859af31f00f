import * as z from 'zod'
import { digest, groupBy } from '../../core/data.ts'
import type { Target } from '../../core/desired-state.ts'
import type { Problem } from '../../core/errors.ts'
import { UserError } from '../../core/errors.ts'
import type { RemoteFile } from '../../core/external.ts'
import { jsonFields } from '../../core/redactor.ts'
import { someOf } from '../../core/text.ts'
import { shapeFaults } from '../check/bundle.ts'
import { withSecrets } from '../credentials.ts'
import type { Entry, Provenance } from '../entry.ts'
import { problemAt, problemIn } from '../entry.ts'
import type { ExternalContext } from '../external/placing.ts'
import { namesFor, targetFor } from '../external/placing.ts'
import { safeSpec } from '../external/safe-spec.ts'
import type { Contents } from '../stored/revision.ts'
import type { Instance } from './state.ts'
import { parseState } from './state.ts'
import type { Translated } from './translate.ts'
import { translate } from './translate.ts'

const lockSchema = z.object({ Created: z.iso.datetime({ offset: true }) })

export function withLock(contents: Contents, lock: Pick<RemoteFile, 'body' | 'modifiedAt'> | undefined): Contents {
  if (!lock) return contents
  const { data } = lockSchema.safeParse(jsonFields(new TextDecoder().decode(lock.body)))
  // The earlier of the two: a checkout gives an old lock a new file time, and the locker's clock may be fast.
  const since = Math.min(lock.modifiedAt.getTime(), data ? Date.parse(data.Created) : Number.POSITIVE_INFINITY)
  return { ...contents, external: { ...contents.external, lockedSince: new Date(since).toISOString() } }
}

/** The managed resources of a state as declarations, which hold no secret and no sensitive value. */
export function contentsOfState(bytes: Uint8Array, context: ExternalContext): Contents {
  try {
    return contentsOf(parseState(bytes, 'this').instances, context)
  } catch (error) {
    if (!(error instanceof UserError)) throw error
    return { entries: [], problems: [problemAt(context.grant.path, error.message)] }
  }
}

export function contentsOf(instances: readonly Instance[], context: ExternalContext): Contents {
  const { grant, catalog } = context
  const warnings: Problem[] = []
  const warn = (message: string): void => void warnings.push(problemAt(grant.path, message))
  const resources = instances.flatMap((instance) => {
    const result = translate(instance, catalog, 'mask')
    if ('spec' in result) return { ...result, instance, short: result.name, long: result.label }
    if (result.known) warn(`${result.label} is not watched: ${result.reason}`)
    return []
  })
  const uploads = groupBy(
    instances.filter(({ type }) => type.endsWith('_skill_version')),
    ({ attributes }) => attributes.skill_id,
  )

  const entries = [...namesFor(resources, grant)].flatMap(([resource, name]) => {
    const { label, sensitive } = resource
    const target = targetFor(resource.kind, context)
    const entry =
      'reason' in target ? target : entryOf({ ...resource, ...withVersions(resource, uploads) }, name, target, context)
    if ('reason' in entry) warn(`${label} is not watched: ${entry.reason}`)
    else if (sensitive.length > 0) warn(`${label} is not watched in ${someOf(sensitive, 10)}, which is sensitive`)
    return 'reason' in entry ? [] : entry
  })
  if (instances.length === 0) warn('this lists nothing yet, so nothing is watched')
  const skippedTypes = entries.length === 0 ? [...new Set(instances.map(({ type }) => type))].sort() : undefined
  return { entries, problems: [], warnings, external: { whole: true, skippedTypes } }
}

/**
 * Terraform may move a version that its state does not give: a skill's with an upload, and a deployment's pin with any
 * update. The one first seen then holds only until the state shows such a write.
 */
function withVersions(
  { kind, id, unstated, version, instance }: Translated & { instance: Instance },
  uploads: ReadonlyMap<unknown, Instance[]>,
): Pick<Provenance, 'unstated' | 'basis'> {
  const lacksVersion = !version && Object.values(kind.traits).some(({ folder }) => folder)
  const paths = lacksVersion ? [...unstated, 'version'] : unstated
  const moves = paths.some((path) => /(^|\.)version$/.test(path))
  return { unstated: paths, basis: moves ? digest([instance, uploads.get(id)]) : undefined }
}

/** One resource that our schema refuses is left out, since nobody can correct a state by hand. */
function entryOf(
  { kind, id, label, spec: translated, unstated, sensitive, version, basis }: Translated & Pick<Provenance, 'basis'>,
  name: string,
  target: Target,
  { grant, catalog }: ExternalContext,
): Entry | { reason: string } {
  const { spec: safe, warnings } = safeSpec(translated, kind)
  // The schema wants each write-only field to name a secret. None is ever read or sent.
  const { spec } = withSecrets(kind, name, safe, () => 'unread')
  const policy = sensitive.length > 0 ? { ignore: sensitive } : undefined
  const entry = {
    file: grant.path,
    document: { kind: kind.name, name, target: target.name, id, policy, spec },
    provenance: { label, version, basis, unstated },
    warnings: warnings.map(({ path, message }) => ({ path, message: `in ${label}, ${message}` })),
  }
  const [fault] = shapeFaults(entry, catalog).filter(({ onlyIfWritten }) => !onlyIfWritten)
  return fault ? { reason: problemIn(entry, fault).message } : entry
}
