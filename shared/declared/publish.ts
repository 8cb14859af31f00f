import type { Catalog } from '../core/catalog.ts'
import type { DeclaredReader } from '../core/desired-state.ts'
import { InvalidFiles, UserError } from '../core/errors.ts'
import type { Bucket, StoredObject } from '../core/runtime.ts'
import { checkConfig } from './check/config.ts'
import { inForce, type Loaded } from './declared-store.ts'
import { inOrder } from './entry.ts'
import { suggest } from './nearest.ts'
import { published } from './published.ts'
import { BucketCache } from './stored/bucket-cache.ts'
import { encodeConfig } from './stored/config-revision.ts'
import { storeFolders } from './stored/folder.ts'
import { KEYS } from './stored/format.ts'
import { isBlank, NO_REVISION, revisionOf } from './stored/revision.ts'
import type { Draft } from './tree/bundle-reader.ts'
import type { Project } from './working-tree.ts'

interface Push {
  drafts: ReadonlyMap<string, Draft>
  before: Loaded
  after: DeclaredReader
}

/** The service refuses a bundle that has become empty, unless its body says that this was pushed on purpose. */
const EMPTIED = revisionOf({ entries: [], problems: [], emptied: true })

/** Publishes the named bundles, or all, and gives the names of those that changed. One problem stops them all. */
export async function publishBundles(
  bucket: Bucket,
  catalog: Catalog,
  project: Project,
  names?: readonly string[],
  { allowEmpty = false } = {},
): Promise<string[]> {
  const cache = new BucketCache(bucket)
  const keys = new Set((names ?? [...project.bundles.keys()]).map(KEYS.bundle))
  const old = await cache.list(KEYS.declared, (key) => keys.has(key))
  const { drafts, before, after } = await planPush(bucket, catalog, project, names)
  const { broken } = await after.load({ allowEmpty })
  const problems = [...broken].flatMap(([name, found]) =>
    drafts.has(name) || !before.desired.broken.has(name) ? found : [],
  )
  if (problems.length > 0) throw new InvalidFiles(inOrder(problems))
  const [locked] = [...drafts].find(([, { revision }]) => revision.contents().external?.lockedSince) ?? []
  if (locked) throw new UserError(`the state of bundle ${locked} is locked: push it once Terraform has finished`)

  const changed = new Set<string>()
  for (const [name, { folders }] of drafts) if (await storeFolders(bucket, name, folders)) changed.add(name)
  for (const [name, { revision }] of drafts) {
    const key = KEYS.bundle(name)
    const blank = isBlank(revision)
    if (blank && !old.has(key) && isBlank(inForce(before).get(name) ?? NO_REVISION)) continue
    if (await write(cache, key, (blank ? EMPTIED : revision).body, old.get(key))) changed.add(name)
  }
  return [...changed]
}

/** Publishes `driftwarden.yaml`, and says whether it changed. */
export async function publishConfig(bucket: Bucket, catalog: Catalog, project: Project): Promise<boolean> {
  const { problems } = checkConfig(project.configEntry, catalog, { forStack: true })
  if (problems) throw new InvalidFiles(problems)
  const cache = new BucketCache(bucket)
  return write(cache, KEYS.config, encodeConfig(project.configEntry.document), await cache.get(KEYS.config))
}

/** The declared state as it would be after `publishBundles`, with a bundle that would be refused as broken. */
export async function previewPublish(
  bucket: Bucket,
  catalog: Catalog,
  project: Project,
  names?: readonly string[],
): Promise<DeclaredReader> {
  return (await planPush(bucket, catalog, project, names)).after
}

async function planPush(bucket: Bucket, catalog: Catalog, project: Project, names?: readonly string[]): Promise<Push> {
  const store = published({ bucket, catalog })
  const before = await store.loadAll()
  const known = [...project.bundles.keys()]
  const drafts = new Map<string, Draft>()
  for (const name of names ?? known) {
    const draft = project.bundles.get(name)
    if (!draft) throw new UserError(`there is no bundle ${name}: ${suggest(name, known)}`)
    if (!before.projectConfig.grants.has(name)) {
      throw new UserError(`the stack's config has no bundle ${name}: have it added with \`driftwarden push --config\``)
    }
    if (!draft.revision.contents().external?.unread) drafts.set(name, draft)
  }
  return { drafts, before, after: store.preview(before, drafts) }
}

async function write(
  cache: BucketCache,
  key: string,
  body: Uint8Array,
  old: StoredObject | undefined,
): Promise<boolean> {
  const result = await cache.replace(key, body, old)
  if (result === 'conflict') throw new UserError(`someone else has just pushed ${key}: look at theirs, then push again`)
  return result === 'written'
}
