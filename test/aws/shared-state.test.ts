import { CreateBucketCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3'
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager'
import { afterAll, beforeAll, expect, it, vi } from 'vitest'
import { createProject, RANDOM, VAULT } from '../cli/project.ts'
import { awsEnvironment, startMoto } from '../support/moto.ts'

let moto: Awaited<ReturnType<typeof startMoto>>
beforeAll(async () => {
  moto = await startMoto()
  for (const [name, value] of Object.entries(awsEnvironment(moto.endpoint))) vi.stubEnv(name, value)
  await new S3Client(moto.client).send(new CreateBucketCommand({ Bucket: 'ledgers' }))
})
afterAll(async () => {
  vi.unstubAllEnvs()
  await moto?.stop()
})

it.each([
  [{ state: 's3://ledgers/prod' }, 'driftwarden/ledgers/prod'],
  [{ state: 's3://ledgers/prod-2', secret_store: 'secretsmanager://ops/warden' }, 'ops/warden'],
])('with %j, secrets rest in Secrets Manager under %s', async (config, prefix) => {
  const project = await createProject([...VAULT, RANDOM], config)
  expect(await project.run('apply', '--yes')).toMatchObject({ code: 0, stderr: '' })
  const first = project.delivered()
  expect(await project.run('rotate', 'tracker-token', '--yes')).toMatchObject({ code: 0 })
  expect(await project.json('scan')).toMatchObject({ code: 0, findings: [] })
  expect(await project.json('doctor')).toMatchObject({ code: 0 })

  const read = new GetSecretValueCommand({
    SecretId: `${prefix}/bundles/default/tracker-token`,
    VersionStage: 'AWSCURRENT',
  })
  expect((await new SecretsManagerClient(moto.client).send(read)).SecretString).toBe(project.delivered())
  expect(project.delivered()).not.toBe(first)
  const { Contents } = await new S3Client(moto.client).send(new ListObjectsV2Command({ Bucket: 'ledgers' }))
  expect(Contents.map(({ Key }) => `s3://ledgers/${Key}`)).toContain(`${config.state}/ledger/targets/prod.json`)
})
