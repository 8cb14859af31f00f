import {
  GetParameterCommand,
  type ParameterHistory,
  PutParameterCommand,
  paginateGetParameterHistory,
  SSMClient,
} from '@aws-sdk/client-ssm'
import { systemClock } from '../../core/clock.ts'
import { type RemoteError, UserError } from '../../core/errors.ts'
import { Secret } from '../../core/secret.ts'
import { STAGING } from '../../core/secret-location.ts'
import type { PathPair, VersionedPath } from '../staged-store.ts'
import { type ClientSettings, isNamed, outsideError, withTimeouts } from './calls.ts'
import { rideOutThrottling } from './patience.ts'

const MAX_BYTES = 8192
/** A description is written in the same call as its value, where a label would take a second one. */
const MARKED = / ?\[driftwarden (\S+)\]$/

/** SSM parameters, each with the parameter that its values are staged in. */
export class Parameters {
  readonly #client: SSMClient

  constructor(settings?: ClientSettings) {
    this.#client = new SSMClient(withTimeouts(settings))
    this.#client.middlewareStack.add(rideOutThrottling(systemClock))
  }

  pathsOf(path: string): PathPair {
    const name = path.includes('/') ? `/${path}` : path
    return { published: this.#parameter(name, name), staging: this.#parameter(`/${STAGING}/${path}`, name) }
  }

  /** What is written keeps the KMS key and the description of the parameter `like`. */
  #parameter(name: string, like: string): VersionedPath {
    const history = (): Promise<ParameterHistory[]> => this.#history(name)
    const read = (number: number): Promise<Secret | undefined> => this.#read(name, number)
    return {
      async *newestFirst() {
        for (const { Version: number = 0, LastModifiedDate = new Date(0), Description = '' } of await history())
          yield { number, createdAt: LastModifiedDate, mark: MARKED.exec(Description)?.[1], read: () => read(number) }
      },
      write: async (value, mark, after) => {
        assertFits(like, value)
        const [{ KeyId, Description = '' } = {}] = await this.#history(like)
        const command = new PutParameterCommand({
          Name: name,
          Value: value.reveal(),
          Type: 'SecureString',
          Tier: 'Intelligent-Tiering',
          Overwrite: after > 0,
          KeyId,
          Description: `${Description.replace(MARKED, '')} [driftwarden ${mark}]`.trim(),
        })
        await this.#client.send(command).catch((error: unknown) => {
          throw failure(`store a value in the parameter ${name}`, error)
        })
      },
    }
  }

  /** Newest first, and with no value decrypted. */
  async #history(Name: string): Promise<ParameterHistory[]> {
    const versions: ParameterHistory[] = []
    try {
      for await (const page of paginateGetParameterHistory({ client: this.#client, pageSize: 50 }, { Name }))
        versions.push(...(page.Parameters ?? []))
    } catch (error) {
      if (!isNamed(error, 'ParameterNotFound')) throw failure(`look up the parameter ${Name}`, error)
    }
    return versions.sort((a, b) => (b.Version ?? 0) - (a.Version ?? 0))
  }

  async #read(name: string, number: number): Promise<Secret | undefined> {
    const command = new GetParameterCommand({ Name: `${name}:${number}`, WithDecryption: true })
    const reply = await this.#client.send(command).catch((error: unknown) => {
      if (isNamed(error, 'ParameterNotFound') || isNamed(error, 'ParameterVersionNotFound')) return undefined
      throw failure(`read the parameter ${name}`, error)
    })
    return reply?.Parameter?.Value === undefined ? undefined : new Secret(reply.Parameter.Value)
  }
}

function failure(attempt: string, error: unknown): RemoteError {
  return outsideError(attempt, error, 'outsideParameters')
}

function assertFits(name: string, value: Secret): void {
  const text = value.reveal()
  const fault =
    Buffer.byteLength(text) > MAX_BYTES
      ? 'is over 8 KB'
      : /\{\{/.test(text) && /\}\}/.test(text) && 'has {{ and }} in it'
  if (fault) throw new UserError(`the parameter ${name} cannot hold a value that ${fault}: use another \`store:\``)
}
