import * as z from 'zod'
import { digest, groupBy } from '../../core/data.ts'
import type { Problem } from '../../core/errors.ts'
import { UserError } from '../../core/errors.ts'
import type { Target } from '../../core/estate.ts'
import type { RemoteFile } from '../../core/external.ts'
import { jsonFields } from '../../core/redactor.ts'
import { someOf } from '../../core/text.ts'
import { shapeFaults } from '../check/bundle.ts'
import { spellingOf, withSecrets } from '../credentials.ts'
import type { Entry } from '../entry.ts'
import { problemAt, problemIn } from '../entry.ts'
import type { Setting } from '../external/placing.ts'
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
export function contentsOfState(bytes: Uint8Array, setting: Setting): Contents {
  try {
    return contentsOf(parseState(bytes, 'this').instances, setting)
  } catch (error) {
    if (!(error instanceof UserError)) throw error
    return { entries: [], problems: [problemAt(setting.grant.path, undefined, error.message)] }
  }
}

function contentsOf(instances: readonly Instance[], setting: Setting): Contents {
  const { grant, catalog } = setting
  const warnings: Problem[] = []
  const warn = (message: string): void => void warnings.push(problemAt(grant.path, undefined, message))
  const resources = instances.flatMap((instance) => {
    const result = translate(instance, catalog)
    if ('spec' in result) return { ...result, instance, short: result.name, long: result.label }
    if (result.known) warn(`${result.label} is not watched: ${result.reason}`)
    return []
  })
  const uploads = groupBy(
    instances.filter(({ type }) => type.endsWith('_skill_version')),
    ({ attributes }) => attributes.skill_id,
  )

  const entries = [...namesFor(resources, grant)].flatMap(([resource, name]) => {
    const { label, sensitive, instance, id } = resource
    const target = targetFor(resource.kind, setting)
    // Where the state gives no version of a skill, the one first seen holds until Terraform uploads another.
    const hasFolder = Object.values(resource.kind.traits).some(({ folder }) => folder)
    const basis = hasFolder && !resource.version ? digest([instance, uploads.get(id)]) : undefined
    const entry = 'reason' in target ? target : entryOf(resource, { name, target, basis }, setting)
    if ('reason' in entry) warn(`${label} is not watched: ${entry.reason}`)
    else if (sensitive.length > 0) warn(`${label} is not watched in ${someOf(sensitive, 10)}, which is sensitive`)
    return 'reason' in entry ? [] : entry
  })
  if (instances.length === 0) warn('this lists nothing yet, so nothing is watched')
  const skippedTypes = entries.length === 0 ? [...new Set(instances.map(({ type }) => type))].sort() : undefined
  return { entries, problems: [], warnings, external: { whole: true, skippedTypes } }
}

/** One resource that our schema refuses is left out, since nobody can correct a state by hand. */
function entryOf(
  { kind, id, label, spec: translated, unstated, sensitive, version }: Translated,
  { name, target, basis }: { name: string; target: Target; basis: string | undefined },
  { grant, catalog }: Setting,
): Entry | { reason: string } {
  const spelling = spellingOf(catalog, kind, name)
  const { spec: safe, warnings } = safeSpec(translated, spelling.site)
  // The schema wants each write-only field to name a secret. None is ever read or sent.
  const { spec } = withSecrets(spelling, safe, () => 'unread')
  const policy = sensitive.length > 0 ? { ignore: sensitive } : undefined
  const entry = {
    file: grant.path,
    document: { kind: kind.name, name, target: target.name, id, policy, spec },
    provenance: { label, version, basis, unstated: basis ? [...unstated, 'version'] : unstated },
    warnings: warnings.map(({ path, message }) => ({ path, message: `in ${label}, ${message}` })),
  }
  const [fault] = shapeFaults(entry, catalog).filter(({ onlyIfWritten }) => !onlyIfWritten)
  return fault ? { reason: problemIn(entry, fault).message } : entry
}
