import { randomUUID } from 'node:crypto'
import {
  CreateSecretCommand,
  GetSecretValueCommand,
  PutSecretValueCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager'
import { GetParameterCommand, GetParameterHistoryCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm'
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest'
import { remoteStoreSuite } from '../runtime/remote-store-suite.ts'
import { setValue } from '../runtime/store-contract.ts'
import { awsEnvironment, startMoto } from '../support/moto.ts'
import { createWorld } from '../support/world.ts'

let moto: Awaited<ReturnType<typeof startMoto>>
beforeAll(async () => {
  moto = await startMoto()
  for (const [name, value] of Object.entries(awsEnvironment(moto.endpoint))) vi.stubEnv(name, value)
})
afterAll(async () => {
  vi.unstubAllEnvs()
  await moto?.stop()
})

const unless = (name: string) => (error: Error) => (error.name === name ? undefined : Promise.reject(error))

describe('an SSM parameter', () => {
  const send = (command) => new SSMClient(moto.client).send(command)

  remoteStoreSuite(async () => {
    const Name = `/team/${randomUUID()}`
    const read = new GetParameterCommand({ Name, WithDecryption: true })
    return {
      store: `ssm://${Name}`,
      get: async () => (await send(read).catch(unless('ParameterNotFound')))?.Parameter.Value,
      put: (Value) => send(new PutParameterCommand({ Name, Value, Type: 'SecureString', Overwrite: true })),
    }
  })

  it('keeps its KMS key and its description, and its values are staged under the same key', async () => {
    const theirs = { Type: 'SecureString', KeyId: 'alias/team', Description: 'For the helpdesk' }
    await send(new PutParameterCommand({ Name: 'plain', Value: 'theirs', ...theirs }))
    const { secrets } = (await createWorld()).engine()
    for (const value of ['one', 'two']) await setValue(secrets, 'ssm://plain', value)
    for (const Name of ['plain', '/driftwarden-staging/plain']) {
      expect((await send(new GetParameterHistoryCommand({ Name }))).Parameters.at(-1)).toMatchObject({
        ...theirs,
        Description: expect.stringMatching(/^For the helpdesk \[driftwarden \S+\]$/),
      })
    }
  })

  // moto would take both.
  it.each([
    ['is over 8 KB', 'x'.repeat(8193)],
    ['has {{ and }}', 'a{{b}}'],
  ])('refuses a value that %s', async (message, value) => {
    await expect(setValue((await createWorld()).engine().secrets, 'ssm://refusing', value)).rejects.toThrow(message)
  })
})

describe('a Secrets Manager ARN, in another region than ours', () => {
  remoteStoreSuite(async () => {
    const client = new SecretsManagerClient({ ...moto.client, region: 'eu-west-1' })
    const { ARN: SecretId } = await client.send(new CreateSecretCommand({ Name: `team/${randomUUID()}` }))
    const read = new GetSecretValueCommand({ SecretId, VersionStage: 'AWSCURRENT' })
    return {
      store: SecretId,
      get: async () => (await client.send(read).catch(unless('ResourceNotFoundException')))?.SecretString,
      put: (SecretString) => client.send(new PutSecretValueCommand({ SecretId, SecretString })),
    }
  })
})
