import type { Catalog } from '../core/catalog.ts'
import type { Bucket, StoredObject } from '../core/runtime.ts'
import { problemAt } from './entry.ts'
import { Keeper, type Source } from './keeper.ts'
import { type ConfigRevision, storedConfig } from './stored/config-revision.ts'
import { KEYS } from './stored/format.ts'
import { Mirror } from './stored/mirror.ts'
import { isBlank, refusedRevision } from './stored/revision.ts'

const NO_CONFIG: ConfigRevision = {
  body: new Uint8Array(),
  problems: [problemAt(KEYS.config, undefined, 'the stack has no config: run `driftwarden push --config`')],
}

/** What was pushed to a stack. */
export function published({ bucket, catalog }: { bucket: Bucket; catalog: Catalog }): Keeper {
  const mirror = new Mirror(bucket)
  let last: { object: StoredObject; config: ConfigRevision } | undefined

  const source: Source = {
    forStack: true,

    async config() {
      const object = await mirror.get(KEYS.config)
      if (!object) return NO_CONFIG
      if (last?.object !== object) last = { object, config: storedConfig(KEYS.config, object.body, catalog, true) }
      return last.config
    },

    async bundles({ grants }, lastGood) {
      const keys = new Set([...grants.keys()].map(KEYS.bundle))
      const objects = await mirror.list(KEYS.declared, (key) => keys.has(key))
      const revisions = mirror.revisions(objects, grants.keys(), KEYS.bundle)
      for (const [name, before] of lastGood) {
        if (revisions.has(name) || isBlank(before)) continue
        const message = `bundle ${name} was pushed before, and is gone: push it again`
        revisions.set(name, refusedRevision(problemAt(KEYS.bundle(name), undefined, message)))
      }
      return revisions
    },
  }
  return new Keeper(source, bucket, catalog)
}
