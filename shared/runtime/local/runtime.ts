import { stat, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import type { Runtime } from '../../core/runtime.ts'
import { FolderBucket } from './bucket.ts'
import { explainUnsaved, unless } from './file-errors.ts'
import { makeFolder } from './make-folder.ts'
import { localProcess } from './process.ts'
import { MemoryQueue } from './queue.ts'
import { FolderSecretStore } from './secret-store.ts'

export const STATE_FOLDER = '.driftwarden'

/** The ledger's pages are all that cannot be made again from the files. */
const hasSpare = (key: string): boolean => key.startsWith('ledger/') && !key.startsWith('ledger/damaged/')

/** One whose jobs are run by the process that queued them. */
export interface ProcessRuntime extends Runtime {
  queue: MemoryQueue
}

export interface LocalRuntime extends ProcessRuntime {
  secrets: FolderSecretStore
}

/** Keeps everything in the project's `.driftwarden/`, which the first write creates. */
export function localRuntime(projectDir: string): LocalRuntime {
  const root = resolve(projectDir, STATE_FOLDER)
  const beforeWrite = (): Promise<void> => makeStateFolder(root)
  return {
    bucket: new FolderBucket(join(root, 'bucket'), { beforeWrite, hasSpare }),
    queue: new MemoryQueue(),
    secrets: new FolderSecretStore(new FolderBucket(join(root, 'secrets'), { beforeWrite, ownerOnly: true })),
    process: localProcess(),
  }
}

/** It holds secrets, so it never exists without the file that keeps it out of git. */
export async function makeStateFolder(root: string): Promise<void> {
  const file = join(root, '.gitignore')
  // A full disk leaves an empty one, which ignores nothing.
  if ((await stat(file).catch(unless('ENOENT')))?.size) return
  await makeFolder(root).catch(explainUnsaved(root))
  await writeFile(file, '*\n').catch(explainUnsaved(file))
}
