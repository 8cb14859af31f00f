import {
  CreateAccessKeyCommand,
  DeleteAccessKeyCommand,
  GetAccessKeyLastUsedCommand,
  IAMClient,
  ListAccessKeysCommand,
  NoSuchEntityException,
} from '@aws-sdk/client-iam'
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts'
import { awsConnection } from '../../core/aws-requests.ts'
import { RemoteError } from '../../core/errors.ts'

export interface KeyPair {
  access_key_id: string
  secret_access_key: string
}

export interface AccessKey {
  id: string
  createdAt: Date
}

/** The access keys of one IAM user, reached with this process's own AWS identity. */
export class AccessKeys {
  readonly #user: string
  readonly #keepLease: () => Promise<void>
  // A create that the SDK repeated could fill both of the user's slots, with a key that nobody was told of.
  readonly #iam = new IAMClient({ ...awsConnection(), maxAttempts: 1 })

  constructor(user: string, keepLease: () => Promise<void>) {
    this.#user = user
    this.#keepLease = keepLease
  }

  /** Inactive ones too, since they take a slot. */
  async list(): Promise<AccessKey[]> {
    const command = new ListAccessKeysCommand({ UserName: this.#user })
    const { AccessKeyMetadata } = await this.#attempt('list the access keys', () => this.#iam.send(command))
    if (!AccessKeyMetadata) throw new RemoteError(`IAM gave no list of the access keys of ${this.#user}`)
    return AccessKeyMetadata.flatMap(({ AccessKeyId: id, CreateDate: createdAt }) =>
      id && createdAt ? { id, createdAt } : [],
    )
  }

  async create(): Promise<KeyPair> {
    const command = new CreateAccessKeyCommand({ UserName: this.#user })
    const { AccessKey: key } = await this.#attempt('create an access key', () => this.#iam.send(command))
    if (!key?.AccessKeyId || !key.SecretAccessKey) throw new RemoteError(`IAM gave no access key for ${this.#user}`)
    return { access_key_id: key.AccessKeyId, secret_access_key: key.SecretAccessKey }
  }

  /** Safe to repeat. */
  async delete(id: string): Promise<undefined> {
    const command = new DeleteAccessKeyCommand({ UserName: this.#user, AccessKeyId: id })
    await this.#attempt('delete an access key', () =>
      this.#iam.send(command).catch((error: unknown) => {
        if (!(error instanceof NoSuchEntityException)) throw error
      }),
    )
  }

  /** IAM records a use late, so false proves nothing. */
  async wasUsed(id: string): Promise<boolean> {
    const command = new GetAccessKeyLastUsedCommand({ AccessKeyId: id })
    const { AccessKeyLastUsed } = await this.#attempt('read the last use of a key', () => this.#iam.send(command))
    return AccessKeyLastUsed?.LastUsedDate !== undefined
  }

  /** The ARN that AWS takes a key to belong to. */
  async ownerOf({ access_key_id: accessKeyId, secret_access_key: secretAccessKey }: KeyPair): Promise<string> {
    const sts = new STSClient({ ...awsConnection(), credentials: { accessKeyId, secretAccessKey }, maxAttempts: 1 })
    const { Arn = '' } = await this.#attempt('use the new key', () => sts.send(new GetCallerIdentityCommand()))
    return Arn
  }

  async #attempt<T>(what: string, call: () => Promise<T>): Promise<T> {
    await this.#keepLease()
    return call().catch((error: Error & { $metadata?: { httpStatusCode?: number } }) => {
      const message = `could not ${what} of the IAM user ${this.#user}: ${error.message}`
      throw new RemoteError(message, error.$metadata?.httpStatusCode)
    })
  }
}
