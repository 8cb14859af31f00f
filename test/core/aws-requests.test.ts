import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { ListObjectsV2Command, PutObjectCommand, S3Client } from '@aws-sdk/client-s3'
import { describe, expect, it, onTestFinished } from 'vitest'
import { withTimeouts } from '../../shared/runtime/aws/calls.ts'
import { clientSettings } from '../support/moto.ts'

async function s3(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return new S3Client(withTimeouts(clientSettings(`http://127.0.0.1:${(server.address() as AddressInfo).port}`)))
}

describe("an AWS client's request", () => {
  it('carries an upload so large that the SDK would ask before sending it', async () => {
    const client = await s3(async (request, response) =>
      response.setHeader('etag', (await buffer(request)).length).end(),
    )
    const upload = new PutObjectCommand({ Bucket: 'state', Key: 'page', Body: new Uint8Array(3_000_000) })
    expect((await client.send(upload)).ETag).toBe('3000000')
  })

  it('spells its query as it was signed', async () => {
    const urls: unknown[] = []
    const client = await s3(({ url }, response) => urls.push(url) && response.end('<ListBucketResult/>'))
    await client.send(new ListObjectsV2Command({ Bucket: 'state', Prefix: 'a b/é+', ContinuationToken: 'x=&' }))
    expect(urls).toEqual(['/state/?list-type=2&prefix=a%20b%2F%C3%A9%2B&continuation-token=x%3D%26'])
  })

  it('is sent again when its connection was closed, as an idle one is', async () => {
    let tries = 0
    const client = await s3(({ socket }, response) =>
      ++tries === 1 ? socket.end() : response.end('<ListBucketResult/>'),
    )
    expect((await client.send(new ListObjectsV2Command({ Bucket: 'state' }))).$metadata.attempts).toBe(2)
  })
})
