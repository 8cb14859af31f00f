import {
  CreateSecretCommand,
  DescribeSecretCommand,
  GetSecretValueCommand,
  PutSecretValueCommand,
  paginateListSecrets,
  paginateListSecretVersionIds,
  type SecretListEntry,
  SecretsManagerClient,
  UpdateSecretVersionStageCommand,
} from '@aws-sdk/client-secrets-manager'
import type { Clock } from '../../core/clock.ts'
import { messageOf, RemoteError, UserError } from '../../core/errors.ts'
import { ROTATION_FLOOR } from '../../core/rotation-settings.ts'
import type { SecretStore, SecretVersion, SweptVersion } from '../../core/runtime.ts'
import { Secret } from '../../core/secret.ts'
import { isOwnLocation } from '../../core/secret-location.ts'
import { awsError, chunks, isNamed, outsideError, withTimeouts } from './calls.ts'
import { patiently, rideOutThrottling } from './patience.ts'

const CURRENT = 'AWSCURRENT'
const PENDING = 'AWSPENDING'
const PREVIOUS = 'AWSPREVIOUS'
const NOT_FOUND = 'ResourceNotFoundException'
/** What a label move gets when the label is not where the request says that it is. */
const WRONG_HOLDER = 'InvalidParameterException'
const MOVE_ATTEMPTS = 4
const NAMES_PER_FILTER = 10

const isArn = (location: string) => location.startsWith('arn:')

export interface SecretsManagerSettings {
  prefix: string
  kmsKeyId?: string
  clock: Clock
}

export class SecretsManagerStore implements SecretStore {
  readonly #client: SecretsManagerClient
  readonly #settings: SecretsManagerSettings

  constructor(client: SecretsManagerClient, settings: SecretsManagerSettings) {
    this.#client = client
    this.#settings = settings
    client.middlewareStack.add(rideOutThrottling(settings.clock))
  }

  /** The location of a secret that an AWS event names. */
  locationOf(name: string): string {
    const rest = name.slice(this.#settings.prefix.length + 1)
    return this.describe(rest) === name ? rest : name
  }

  describe(location: string): string {
    return isOwnLocation(location) ? `${this.#settings.prefix}/${location}` : location
  }

  pace(): number {
    return ROTATION_FLOOR
  }

  /** A listing does not date versions, so `createdAt` is here the secret's last change. `current` is exact. */
  async sweep(locations: readonly string[]): Promise<Map<string, SweptVersion>> {
    const named = locations.filter((location) => !isArn(location))
    const listed = await this.#list(named.map((name) => (isOwnLocation(name) ? `${this.#settings.prefix}/` : name)))
    const found = new Map<string, SweptVersion>()
    for (const location of locations) {
      const version = isArn(location)
        ? await this.#lookUp(location).catch(unlessRefused)
        : currentIn(listed.get(this.describe(location)))
      if (version) found.set(location, version)
    }
    return found
  }

  async current(location: string): Promise<SecretVersion | undefined> {
    const version = await this.#lookUp(location)
    if (!version) return undefined
    const { id, createdAt } = (await this.#versions(location, false)).find(({ id }) => id === version.id) ?? version
    return { id, createdAt }
  }

  versions(location: string): Promise<SecretVersion[]> {
    return this.#versions(location, true)
  }

  /** A version with no label is deprecated. Secrets Manager keeps the last 100 of those. */
  async #versions(location: string, IncludeDeprecated: boolean): Promise<SecretVersion[]> {
    const SecretId = this.describe(location)
    const versions: SecretVersion[] = []
    try {
      const pages = paginateListSecretVersionIds(
        { client: this.#client, pageSize: 100 },
        { SecretId, IncludeDeprecated },
      )
      for await (const page of pages) {
        for (const { VersionId: id, CreatedDate: createdAt } of page.Versions ?? [])
          if (id && createdAt) versions.push({ id, createdAt })
      }
    } catch (error) {
      if (!isNamed(error, NOT_FOUND)) throw failure(location, `list the versions of the secret ${SecretId}`, error)
    }
    return versions.sort((a, b) => a.createdAt.getTime() - b.createdAt.getTime())
  }

  async read(location: string, version?: string): Promise<Secret | undefined> {
    const SecretId = this.describe(location)
    const which = version === undefined ? { VersionStage: CURRENT } : { VersionId: version }
    const reply = await this.#client.send(new GetSecretValueCommand({ SecretId, ...which })).catch((error: unknown) => {
      if (isNamed(error, NOT_FOUND)) return undefined
      throw failure(location, `read the secret ${SecretId}`, error)
    })
    if (reply?.SecretBinary) throw new UserError(`The secret ${SecretId} is binary: store its value as a string`)
    return reply?.SecretString === undefined ? undefined : new Secret(reply.SecretString)
  }

  async stage(location: string, version: string, value: Secret): Promise<void> {
    const name = this.describe(location)
    const content = { ClientRequestToken: version, SecretString: value.reveal() }
    const put = () =>
      this.#client.send(new PutSecretValueCommand({ SecretId: name, VersionStages: [PENDING], ...content }))
    const create = () =>
      this.#client.send(new CreateSecretCommand({ Name: name, KmsKeyId: this.#settings.kmsKeyId, ...content }))
    try {
      await put().catch(async (error: unknown) => {
        if (!isNamed(error, NOT_FOUND) || isArn(name)) throw error
        await create().catch((clash: unknown) =>
          isNamed(clash, 'ResourceExistsException') ? this.#onceVisible(put) : Promise.reject(clash),
        )
      })
    } catch (error) {
      throw failure(location, `store a value in the secret ${name}`, error)
    }
  }

  async promote(location: string, version: string): Promise<void> {
    await this.#makeCurrent(location, version)
    // Left behind, this label would block the secret's own rotation once the current version moves on.
    await this.#moveLabel(location, { VersionStage: PENDING, RemoveFromVersionId: version })
  }

  /** Asks for the move even when the version seems to be current, since that read may be stale. */
  async #makeCurrent(location: string, version: string): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      const holder = (await this.#lookUp(location))?.id
      const seemsDone = holder === version
      const move = {
        VersionStage: CURRENT,
        MoveToVersionId: version,
        RemoveFromVersionId: seemsDone ? undefined : holder,
      }
      const refusal = await this.#moveLabel(location, move)
      // A refusal names the label's true holder.
      if (refusal === undefined || (seemsDone && (refusal.includes(version) || attempt === MOVE_ATTEMPTS))) return
      if (attempt === MOVE_ATTEMPTS) {
        throw new RemoteError(`Could not make version ${version} of ${this.describe(location)} current: ${refusal}`)
      }
      await this.#settings.clock.sleep(250 * 2 ** attempt)
    }
  }

  /** Gives the refusal when the label is somewhere else. */
  async #moveLabel(
    location: string,
    move: { VersionStage: string; MoveToVersionId?: string; RemoveFromVersionId?: string },
  ): Promise<string | undefined> {
    const SecretId = this.describe(location)
    try {
      await this.#onceVisible(() => this.#client.send(new UpdateSecretVersionStageCommand({ SecretId, ...move })))
      return undefined
    } catch (error) {
      if (isNamed(error, WRONG_HOLDER)) return messageOf(error)
      throw failure(location, `move ${move.VersionStage} on the secret ${SecretId}`, error)
    }
  }

  /** For a call about a secret or version that is known to exist. Just after it is made, AWS may still deny that. */
  #onceVisible<T>(call: () => Promise<T>): Promise<T> {
    return patiently(this.#settings.clock, (error) => isNamed(error, NOT_FOUND), call)
  }

  async #lookUp(location: string): Promise<SweptVersion | undefined> {
    const SecretId = this.describe(location)
    try {
      const secret = await this.#client.send(new DescribeSecretCommand({ SecretId }))
      return currentIn({ ...secret, SecretVersionsToStages: secret.VersionIdsToStages })
    } catch (error) {
      if (isNamed(error, NOT_FOUND)) return undefined
      throw failure(location, `look up the secret ${SecretId}`, error)
    }
  }

  async #list(prefixes: readonly string[]): Promise<Map<string | undefined, SecretListEntry>> {
    const entries = new Map<string | undefined, SecretListEntry>()
    try {
      for (const Values of chunks([...new Set(prefixes)], NAMES_PER_FILTER)) {
        const pages = paginateListSecrets(
          { client: this.#client, pageSize: 100 },
          { Filters: [{ Key: 'name', Values }] },
        )
        for await (const page of pages) for (const entry of page.SecretList ?? []) entries.set(entry.Name, entry)
      }
    } catch (error) {
      throw awsError('list secrets', error)
    }
    return entries
  }
}

/** For secrets that are named by ARN. A request goes to its client's region, whatever the ARN says. */
export function secretsManagerIn(region: string, clock: Clock): SecretsManagerStore {
  return new SecretsManagerStore(new SecretsManagerClient(withTimeouts({ region })), { prefix: '', clock })
}

function failure(location: string, attempt: string, error: unknown): RemoteError {
  return isOwnLocation(location) ? awsError(attempt, error) : outsideError(attempt, error, 'outsideSecrets')
}

function currentIn(entry: SecretListEntry | undefined): SweptVersion | undefined {
  const labelled = (label: string): string | undefined =>
    Object.entries(entry?.SecretVersionsToStages ?? {}).find(([, labels]) => labels.includes(label))?.[0]
  const [id, createdAt] = [labelled(CURRENT), entry?.LastChangedDate ?? entry?.CreatedDate]
  return id && createdAt && !entry?.DeletedDate ? { id, createdAt, previous: labelled(PREVIOUS) } : undefined
}

/** One secret that we may not see must not stop the sweep. Asking for it alone still gives the reason. */
function unlessRefused(error: unknown): undefined {
  if (error instanceof RemoteError && error.refused) return undefined
  throw error
}
