import type { RemoteFiles } from '../core/external.ts'
import { once } from '../core/once.ts'

/** States in S3, read with the process's own AWS credentials. The SDK is loaded only by a project that names one. */
export function remoteFiles(): RemoteFiles {
  const open = once(async () => new (await import('../runtime/aws/remote-files.ts')).S3Files())
  return { get: async (url, limits) => (await open()).get(url, limits) }
}
