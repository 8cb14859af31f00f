import { CreateBucketCommand, DeleteObjectCommand, PutBucketVersioningCommand, S3Client } from '@aws-sdk/client-s3'
import { expect, it, onTestFinished } from 'vitest'
import { Ledger } from '../../shared/ledger/ledger.ts'
import { S3Bucket } from '../../shared/runtime/aws/bucket.ts'
import { fakeClock } from '../support/fake-clock.ts'
import { startMoto } from '../support/moto.ts'

it('finds the newest version of a page that parses, behind damage and behind a deletion', async () => {
  const moto = await startMoto()
  onTestFinished(moto.stop)
  const [client, Bucket, Key] = [new S3Client(moto.client), 'state', 'ledger/targets/prod.json']
  await client.send(new CreateBucketCommand({ Bucket }))
  await client.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }))
  const bucket = new S3Bucket(client, Bucket)
  const ledger = new Ledger(bucket, fakeClock())
  const save = (name, mark: string) =>
    ledger.update(name, (draft) => {
      draft.spent = [mark]
    })
  await save('targets/prod', 'older')
  await save('targets/prod', 'newest')
  await save('targets/prod.json.eu', 'of a longer key')
  await bucket.put(Key, Buffer.from('{'), (await bucket.get(Key)).etag)
  expect((await ledger.earlier('targets/prod')).page.spent).toEqual(['newest'])
  await client.send(new DeleteObjectCommand({ Bucket, Key }))
  expect((await ledger.earlier('targets/prod')).page.spent).toEqual(['newest'])
  expect(await ledger.earlier('targets/pro')).toBeUndefined()
})
