import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectVersionsCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  type S3Client,
} from '@aws-sdk/client-s3'
import type { Bucket, ObjectVersion, StoredObject } from '../../core/runtime.ts'
import { awsError, isNamed, statusOf } from './calls.ts'

export class S3Bucket implements Bucket {
  readonly #client: S3Client
  readonly #name: string

  constructor(client: S3Client, name: string) {
    this.#client = client
    this.#name = name
  }

  async get(key: string, knownEtag?: string): Promise<StoredObject | 'unchanged' | undefined> {
    try {
      const { Body, ETag } = await this.#client.send(
        new GetObjectCommand({ Bucket: this.#name, Key: key, IfNoneMatch: knownEtag }),
      )
      if (!Body || !ETag) throw new Error('the reply has no body or no ETag')
      return { body: await Body.transformToByteArray(), etag: ETag }
    } catch (error) {
      if (statusOf(error) === 304) return 'unchanged'
      // Not any 404 or 403: a missing bucket or permission must never look like an empty ledger.
      if (isNamed(error, 'NoSuchKey')) return undefined
      throw awsError(`read s3://${this.#name}/${key}`, error)
    }
  }

  async put(key: string, body: Uint8Array, ifEtag: string | null): Promise<{ etag: string } | 'conflict'> {
    const condition = ifEtag === null ? { IfNoneMatch: '*' } : { IfMatch: ifEtag }
    try {
      const { ETag } = await this.#client.send(
        new PutObjectCommand({ Bucket: this.#name, Key: key, Body: body, ...condition }),
      )
      if (!ETag) throw new Error('the reply has no ETag')
      return { etag: ETag }
    } catch (error) {
      // 409 is a race with another conditional write, and NoSuchKey is IfMatch on an object that is gone.
      if (statusOf(error) === 412 || statusOf(error) === 409 || isNamed(error, 'NoSuchKey')) return 'conflict'
      throw awsError(`write s3://${this.#name}/${key}`, error)
    }
  }

  async list(prefix: string): Promise<{ key: string; etag: string }[]> {
    const objects: { key: string; etag: string }[] = []
    try {
      const pages = paginateListObjectsV2({ client: this.#client }, { Bucket: this.#name, Prefix: prefix })
      for await (const page of pages) {
        for (const { Key, ETag } of page.Contents ?? []) if (Key && ETag) objects.push({ key: Key, etag: ETag })
      }
    } catch (error) {
      throw awsError(`list s3://${this.#name}/${prefix}`, error)
    }
    return objects
  }

  async delete(key: string): Promise<void> {
    await this.#client.send(new DeleteObjectCommand({ Bucket: this.#name, Key: key })).catch((error: unknown) => {
      throw awsError(`delete s3://${this.#name}/${key}`, error)
    })
  }

  /** One listing has up to 1,000, which is more than a recovery tries. A key's own come before those of longer keys. */
  async *versions(key: string): AsyncIterable<ObjectVersion> {
    const place = { Bucket: this.#name }
    try {
      const { Versions = [] } = await this.#client.send(new ListObjectVersionsCommand({ ...place, Prefix: key }))
      for (const { Key, VersionId, LastModified } of Versions) {
        if (Key !== key || !LastModified) continue
        const { Body } = await this.#client.send(new GetObjectCommand({ ...place, Key, VersionId }))
        if (Body) yield { body: await Body.transformToByteArray(), savedAt: LastModified }
      }
    } catch (error) {
      throw awsError(`read earlier versions of s3://${this.#name}/${key}`, error)
    }
  }
}
