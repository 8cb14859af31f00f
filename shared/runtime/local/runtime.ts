import { mkdir, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import type { Runtime } from '../../core/runtime.ts'
import { FolderBucket } from './bucket.ts'
import { unless } from './file-errors.ts'
import { localProcess } from './process.ts'
import { MemoryQueue } from './queue.ts'
import { FolderSecretStore } from './secret-store.ts'

export const STATE_FOLDER = '.driftwarden'

export interface LocalRuntime extends Runtime {
  queue: MemoryQueue
  secrets: FolderSecretStore
}

/** Keeps everything in the project's `.driftwarden/`, which the first write creates. */
export function localRuntime(projectDir: string): LocalRuntime {
  const root = resolve(projectDir, STATE_FOLDER)
  const beforeWrite = (): Promise<void> => makeStateFolder(root)
  return {
    bucket: new FolderBucket(join(root, 'bucket'), { beforeWrite }),
    queue: new MemoryQueue(),
    secrets: new FolderSecretStore(new FolderBucket(join(root, 'secrets'), { beforeWrite, ownerOnly: true })),
    process: localProcess(),
  }
}

/** It holds secrets, so it never exists without the file that keeps it out of git. */
export async function makeStateFolder(root: string): Promise<void> {
  await mkdir(root, { recursive: true })
  await writeFile(join(root, '.gitignore'), '*\n', { flag: 'wx' }).catch(unless('EEXIST'))
}
