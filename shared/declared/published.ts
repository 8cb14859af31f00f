import type { Catalog } from '../core/catalog.ts'
import type { RemoteFiles } from '../core/external.ts'
import { isRemote } from '../core/external.ts'
import { memoised } from '../core/memo.ts'
import type { Bucket, StoredObject } from '../core/runtime.ts'
import type { Grant, ProjectConfig } from './check/config.ts'
import { DeclaredStore, type Source } from './declared-store.ts'
import { problemAt } from './entry.ts'
import { RemoteStates } from './external/remote-states.ts'
import { BucketCache } from './stored/bucket-cache.ts'
import { type ConfigRevision, storedConfig } from './stored/config-revision.ts'
import { KEYS } from './stored/format.ts'
import type { Revision } from './stored/revision.ts'
import { encodeWithNotices, isBlank, NO_REVISION, refusedRevision } from './stored/revision.ts'

const NO_CONFIG: ConfigRevision = {
  body: new Uint8Array(),
  problems: [problemAt(KEYS.config, 'the stack has no config: run `driftwarden push --config`')],
}

interface Options {
  bucket: Bucket
  catalog: Catalog
  /** With it, each state in S3 is read and its translation stored. Without it, the stored translation is used. */
  remote?: RemoteFiles
}

/** What was pushed to a stack. */
export function published({ bucket, catalog, remote }: Options): DeclaredStore {
  const cache = new BucketCache(bucket)
  const states = remote && new RemoteStates(remote, catalog)
  const bodyOf = memoised((revision: Revision) => encodeWithNotices(revision.contents()))

  async function translation(grant: Grant, projectConfig: ProjectConfig): Promise<Revision> {
    const key = KEYS.translation(grant.name)
    // Read before the state, so that a slow scan's write conflicts and cannot put back an older translation.
    const stored = await cache.get(key)
    if (!states) return stored ? cache.revisionIn(key, stored) : NO_REVISION
    const revision = await states.read(grant, projectConfig)
    await cache.replace(key, bodyOf(revision), stored)
    return revision
  }

  let last: { object: StoredObject; config: ConfigRevision } | undefined

  const source: Source = {
    forStack: true,

    async config() {
      const object = await cache.get(KEYS.config)
      if (!object) return NO_CONFIG
      if (last?.object !== object) last = { object, config: storedConfig(KEYS.config, object.body, catalog, true) }
      return last.config
    },

    async bundles(projectConfig, lastGood) {
      const { grants } = projectConfig
      const keys = new Set([...grants.keys()].map(KEYS.bundle))
      const objects = await cache.list(KEYS.declared, (key) => keys.has(key))
      const revisions = cache.revisions(objects, grants.keys(), KEYS.bundle)
      for (const grant of [...grants.values()].filter(isRemote))
        revisions.set(grant.name, await translation(grant, projectConfig))
      for (const [name, before] of lastGood) {
        if (revisions.has(name) || isBlank(before)) continue
        const message = `bundle ${name} was pushed before, and is gone: push it again`
        revisions.set(name, refusedRevision(KEYS.bundle(name), message))
      }
      return revisions
    },
  }
  return new DeclaredStore(source, bucket, catalog)
}
