import { UserError } from '../../core/errors.ts'
import { isRemote } from '../../core/external.ts'
import { problemAt } from '../entry.ts'
import type { Revision } from '../stored/revision.ts'
import { refusedRevision, revisionOf } from '../stored/revision.ts'
import type { Disk } from '../tree/disk.ts'
import { Unreadable } from '../tree/disk.ts'
import type { ExternalContext } from './placing.ts'

/** An external bundle whose files are on disk. Each reader is loaded only by a project that needs it. */
export async function readExternal(context: ExternalContext, dir: string, disk: Disk): Promise<Revision> {
  const { format, path } = context.grant
  if (isRemote(context.grant)) {
    const warnings = [problemAt(path, 'this is read by each scan, and was not checked now')]
    return revisionOf({ entries: [], problems: [], warnings, external: { unread: true } })
  }
  try {
    return revisionOf(
      format === 'ant'
        ? (await import('../ant/reader.ts')).readAntProject(context, dir, disk)
        : (await import('../terraform/state-file.ts')).readStateFile(context, dir, disk),
    )
  } catch (error) {
    if (error instanceof UserError) return refusedRevision(path, error.message)
    if (!(error instanceof Unreadable)) throw error
    return refusedRevision(path, `this ${error.message}`, error.line)
  }
}
