import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3'
import type { RemoteFiles } from '../../core/external.ts'
import { plural } from '../../core/text.ts'
import type { ClientSettings } from './calls.ts'
import { awsError, isNamed, statusOf, withTimeouts } from './calls.ts'

const NEEDS = 'it takes s3:GetObject and s3:ListBucket, which a stack gets from its terraformStates parameter'

/** Objects in other people's buckets, which may be in any region. It only reads. */
export class S3Files implements RemoteFiles {
  readonly #client: S3Client

  constructor(settings?: ClientSettings) {
    this.#client = new S3Client({ ...withTimeouts(settings), followRegionRedirects: true })
  }

  async get(...[url, { maxBytes, knownEtag }]: Parameters<RemoteFiles['get']>): ReturnType<RemoteFiles['get']> {
    const [, Bucket, Key] = /^s3:\/\/([^/]+)\/(.+)$/.exec(url) ?? []
    try {
      const reply = await this.#client.send(new GetObjectCommand({ Bucket, Key, IfNoneMatch: knownEtag }))
      const { Body, ETag, LastModified, ContentLength = 0 } = reply
      if (!Body || !ETag || !LastModified) throw new Error('the reply has no body, ETag or time')
      if (ContentLength > maxBytes) {
        await Body.transformToWebStream().cancel()
        throw new Error(`it is over the limit of ${plural(maxBytes, 'byte')}`)
      }
      return { body: await Body.transformToByteArray(), etag: ETag, modifiedAt: LastModified }
    } catch (error) {
      if (statusOf(error) === 304) return 'unchanged'
      if (isNamed(error, 'NoSuchKey')) return undefined
      const advice = statusOf(error) === 403 ? ` (${NEEDS})` : ''
      throw awsError(`read ${url}${advice}`, error)
    }
  }
}
