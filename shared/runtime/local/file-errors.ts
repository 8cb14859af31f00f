import { UserError } from '../../core/errors.ts'

const DISK_FAULTS: Readonly<Record<string, [cause: string, remedy: string]>> = {
  ENOSPC: ['the disk is full', 'Free some space'],
  EDQUOT: ['the disk quota is used up', 'Free some space or raise the quota'],
  EROFS: ['the disk is read-only', 'Mount it for writing'],
  EACCES: ['this user may not write there', 'Make the folder writable for this user'],
  EPERM: ['this user may not write there', 'Make the folder writable for this user'],
}

/** For `catch` around a write that lands whole or not at all: puts a fault of the disk in plain words. */
export function explainUnsaved(path: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    const [cause, remedy] = DISK_FAULTS[error.code ?? ''] ?? []
    if (!cause) throw error
    throw new UserError(
      `this change to ${path} was not saved, because ${cause} (${error.code}). All that was saved before is intact. ` +
        `${remedy}, and run the command again: it finds whatever has already reached a platform.`,
    )
  }
}

/** For `catch`: gives undefined for a system error with one of these codes, and throws any other. */
export function unless(...codes: readonly string[]): (error: NodeJS.ErrnoException) => undefined {
  return (error) => {
    if (!codes.includes(error.code ?? '')) throw error
    return undefined
  }
}
