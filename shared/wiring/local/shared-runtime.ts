import { systemClock } from '../../core/clock.ts'
import { type Fetch, guarded } from '../../core/http.ts'
import { Redactor } from '../../core/redactor.ts'
import type { SecretStore } from '../../core/runtime.ts'
import { Secret } from '../../core/secret.ts'
import type { SharedState, VaultFolder } from '../../core/shared-state.ts'
import { VaultClient } from '../../core/vault-client.ts'
import { requiredVariable } from '../../engine/credentials.ts'
import { s3CompatibleBucket, secretsManagerUnder } from '../../runtime/aws/runtime.ts'
import { localProcess } from '../../runtime/local/process.ts'
import { MemoryQueue } from '../../runtime/local/queue.ts'
import type { ProcessRuntime } from '../../runtime/local/runtime.ts'
import { SharedBucket } from '../../runtime/shared-bucket.ts'
import { VaultSecretStore } from '../../runtime/vault-store.ts'
import type { EngineOptions } from '../engine.ts'
import { Network } from '../network.ts'

export type Surroundings = Pick<EngineOptions, 'env' | 'network'>

/** The bucket and the secrets are shared with other processes. The queue is not: a job is only a hint. */
export function sharedRuntime({ bucket, prefix, secrets }: SharedState, surroundings: Surroundings): ProcessRuntime {
  return {
    bucket: new SharedBucket(s3CompatibleBucket(bucket), prefix),
    queue: new MemoryQueue(),
    secrets: secrets.store === 'vault' ? vaultStore(secrets, surroundings) : secretsManagerUnder(secrets.prefix),
    process: localProcess(),
  }
}

/** One login serves the whole process, or each request to `serve` would leave a token behind in Vault. */
function vaultStore(folder: VaultFolder, { env = {}, network = new Network() }: Surroundings): SecretStore {
  const send = guarded(network.fetch(folder.server.ca))
  let client: VaultClient | undefined

  function connect(): VaultClient {
    const redactor = new Redactor()
    const fetch: Fetch = async (url, init) => {
      const response = await send(url, init)
      // The token may have been revoked, so the next call logs in again.
      if (response.status === 403) client = undefined
      if (response.ok || response.status === 404) return response
      // No engine knows this login, so none would hide it in an error that echoes it.
      return new Response(redactor.scrub(await response.text()), response)
    }
    return new VaultClient(folder.server, {
      fetch,
      clock: systemClock,
      async credential(reference) {
        if ('secret' in reference) throw new Error('the login of the secret store cannot rest in that store')
        return requiredVariable({ env, redactor }, reference.env)
      },
      protect: (value) => redactor.remember(new Secret(value)),
    })
  }

  return new VaultSecretStore(() => {
    client ??= connect()
    return client
  }, folder)
}
