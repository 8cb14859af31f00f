import { basename, dirname, join, resolve } from 'node:path'
import type { ExternalContext } from '../external/placing.ts'
import { LIMITS } from '../limits.ts'
import type { Contents } from '../stored/revision.ts'
import type { Disk } from '../tree/disk.ts'
import { contentsOfState, withLock } from './reader.ts'

/** A state file as declarations. Throws `Unreadable` if there is no such file. */
export function readStateFile(context: ExternalContext, dir: string, disk: Disk): Contents {
  const path = resolve(dir, context.grant.path)
  // Terraform keeps this beside a local state while it runs. It is read first: a run that ends meanwhile has then saved.
  const lockPath = join(dirname(path), `.${basename(path)}.lock.info`)
  const stats = disk.stat(lockPath)
  const lock = stats && { body: disk.read(lockPath, LIMITS.textBytes), modifiedAt: stats.mtime }
  return withLock(contentsOfState(disk.read(path, LIMITS.bundleBytes), context), lock)
}
