import type { World } from './world.ts'

/** Copies the bucket and the secret store as they are now. Each function puts a part of that back. */
export function backUp({ runtime: { bucket, secrets } }: Pick<World, 'runtime'>) {
  const objects = new Map(bucket.objects)
  const copy = (store) => new Map([...store].map(([at, one]) => [at, { ...one, versions: new Map(one.versions) }]))
  const stored = copy(secrets.secrets)
  return {
    bucket(prefix = '') {
      for (const key of bucket.objects.keys()) if (key.startsWith(prefix)) bucket.objects.delete(key)
      for (const [key, object] of objects) if (key.startsWith(prefix)) bucket.objects.set(key, object)
    },
    store() {
      secrets.secrets = copy(stored)
    },
  }
}
