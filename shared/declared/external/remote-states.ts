import type { Catalog } from '../../core/catalog.ts'
import { messageOf } from '../../core/errors.ts'
import type { RemoteFiles } from '../../core/external.ts'
import type { Grant, ProjectConfig } from '../check/config.ts'
import { LIMITS, MEGABYTE } from '../limits.ts'
import type { Revision } from '../stored/revision.ts'
import { refusedRevision, revisionOf } from '../stored/revision.ts'

const MAX_LOCK_BYTES = MEGABYTE

/** Reads the states that are in S3. One is translated again only when it, or the config, has changed. */
export class RemoteStates {
  readonly #files: RemoteFiles
  readonly #catalog: Catalog
  readonly #known = new Map<string, { etag: string; projectConfig: ProjectConfig; revision: Revision }>()

  constructor(files: RemoteFiles, catalog: Catalog) {
    this.#files = files
    this.#catalog = catalog
  }

  /** A state that cannot be read is a revision with that problem, so that other bundles go on. */
  async read(grant: Grant, projectConfig: ProjectConfig): Promise<Revision> {
    try {
      const { withLock } = await import('../terraform/reader.ts')
      // The lock first: a run that ends between the two reads has then written its state already.
      const lock = await this.#files.get(`${grant.path}.tflock`, { maxBytes: MAX_LOCK_BYTES })
      const revision = await this.#state(grant, projectConfig)
      return typeof lock === 'object' ? revisionOf(withLock(revision.contents(), lock)) : revision
    } catch (error) {
      return refusedRevision(grant.path, messageOf(error))
    }
  }

  async #state(grant: Grant, projectConfig: ProjectConfig): Promise<Revision> {
    const { contentsOfState } = await import('../terraform/reader.ts')
    const last = this.#known.get(grant.name)
    const known = last?.projectConfig === projectConfig ? last : undefined
    const file = await this.#files.get(grant.path, { maxBytes: LIMITS.bundleBytes, knownEtag: known?.etag })
    if (file === 'unchanged' && known) return known.revision
    if (typeof file !== 'object') return refusedRevision(grant.path, 'this does not exist: check the path')
    const revision = revisionOf(
      contentsOfState(file.body, { grant, config: projectConfig.config, catalog: this.#catalog }),
    )
    this.#known.set(grant.name, { etag: file.etag, projectConfig, revision })
    return revision
  }
}
