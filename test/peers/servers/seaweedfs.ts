import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { CreateBucketCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from '@aws-sdk/client-s3'
import { awsEnvironment, clientSettings } from '../../support/moto.ts'
import { freePort, serverHome } from './process.ts'

export const BUCKET = 'ledgers'

export type SeaweedFs = Awaited<ReturnType<typeof startSeaweedFs>>

/** A real SeaweedFS on loopback, with one bucket behind its S3 gateway. */
export async function startSeaweedFs() {
  // Asked politely, it takes 30 seconds to stop.
  const home = serverHome({ stopSignal: 'SIGKILL' })
  const names = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`])
  const ports = await Promise.all(names.map(freePort))
  const url = `http://127.0.0.1:${ports[0]}`
  const settings = clientSettings(url)
  const { accessKeyId: accessKey, secretAccessKey: secretKey } = settings.credentials
  const identity = { name: 'tester', credentials: [{ accessKey, secretKey }], actions: ['Admin'] }
  // For a test that changes requests on their way, and so cannot keep their signatures.
  const anonymous = { name: 'anonymous', actions: ['Read', 'Write', 'List'] }
  writeFileSync(join(home.dir, 's3.json'), JSON.stringify({ identities: [identity, anonymous] }))
  const flags = [
    ...['-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-master.telemetry=false', `-dir=${home.dir}`],
    ...['-s3', '-s3.config=s3.json', '-s3.port.iceberg=0'],
    ...['s3', 'filer'].map((part) => `-${part}.localSocket=${join(home.dir, `${part}.sock`)}`),
    ...['-master.volumeSizeLimitMB=16', '-volume.max=40', '-volume.minFreeSpace=10MiB', '-volume.preStopSeconds=0'],
    ...names.map((name, at) => `-${name}=${ports[at]}`),
  ]
  const client = new S3Client(settings)
  const isReady = async () => {
    await client.send(new CreateBucketCommand({ Bucket: BUCKET })).catch(() => undefined)
    // A new server can take 20 seconds over its second write, which is as long as Driftwarden waits for one.
    for (const Key of ['ready', 'warm/up'])
      await client.send(new PutObjectCommand({ Bucket: BUCKET, Key, Body: 'yes' }))
    return true
  }
  const stop = await home.serve('weed', ['server', ...flags], isReady)

  return {
    url,
    stop,
    /** The variables that point the SDK at it, and at nothing else. */
    env: awsEnvironment(url),
    /** A `state:` that nobody has used. */
    newState: () => `s3://${BUCKET}/team/${randomUUID()}`,
    async keysUnder(state: string) {
      const Prefix = `${new URL(state).pathname.slice(1)}/`
      const { Contents = [] } = await client.send(new ListObjectsV2Command({ Bucket: BUCKET, Prefix }))
      return Contents.map(({ Key }) => Key.slice(Prefix.length))
    },
  }
}
