import * as z from 'zod'
import type { Clock } from '../../core/clock.ts'
import { MINUTE, SECOND } from '../../core/duration.ts'
import { RemoteError, UserError } from '../../core/errors.ts'
import { iamUser } from '../../core/grants.ts'
import { defineIssuer, type Intent } from '../../core/issuer.ts'
import { jsonFields } from '../../core/redactor.ts'
import { Secret } from '../../core/secret.ts'
import { plural } from '../../core/text.ts'
import type { AccessKey, AccessKeys, KeyPair } from './access-keys.ts'

const SLOTS = 2
/** A create is sent as soon as its intent is saved, and has timed out well before this. */
const CREATED_WITHIN = 2 * MINUTE
/** A new key can take about a minute to be accepted. */
const VERIFY = { tries: 20, pause: 3 * SECOND }

const schema = z.strictObject({
  type: z.literal('aws_iam'),
  user: iamUser.describe('One of `iam_users` in driftwarden.yaml.'),
})

const keyPair = z.object({ access_key_id: z.string(), secret_access_key: z.string() })

export const awsIam = defineIssuer({
  name: 'aws_iam',
  summary: "An IAM user's access key, as JSON with `access_key_id` and `secret_access_key`.",
  schema,
  needs: () => [],
  reach: ({ user }) => ({ iamUser: user }),
  open({ user }, { clock, keepLease }) {
    let opened: Promise<AccessKeys> | undefined
    const keys = (): Promise<AccessKeys> =>
      (opened ??= import('./access-keys.ts').then(({ AccessKeys }) => new AccessKeys(user, keepLease)))
    const list = async (): Promise<AccessKey[]> => (await keys()).list()
    return {
      async prepare(ours) {
        const existing = await list()
        const blocked = existing.length < SLOTS ? undefined : (aboutForeign(user, existing, ours) ?? aboutOverlap(user))
        return { existing: existing.map(({ id }) => id), blocked }
      },
      async issue() {
        const pair = await (await keys()).create()
        return { value: new Secret(JSON.stringify(pair)), handle: pair.access_key_id }
      },
      verify: async (value) => verify(await keys(), user, value, clock),
      handleIn: (value) => pairIn(value)?.access_key_id,
      strays: async (intent) => strays(await keys(), intent),
      revoke: async ({ handle }) => (handle ? (await keys()).delete(handle) : undefined),
      isRevoked: async (handle) => !(await list()).some(({ id }) => id === handle),
      async check(ours) {
        const existing = await list()
        const foreign = aboutForeign(user, existing, ours)
        if (foreign && existing.length >= SLOTS) throw new UserError(foreign)
        return foreign ?? `can list the keys of ${user}, who has ${plural(existing.length, 'key')}`
      },
    }
  },
})

function pairIn(value: Secret): KeyPair | undefined {
  return keyPair.safeParse(jsonFields(value.reveal())).data
}

/** A whole id would be masked as a credential, so each is named by its end. */
function aboutForeign(user: string, existing: readonly AccessKey[], ours: readonly string[]): string | undefined {
  const foreign = existing.filter(({ id }) => !ours.includes(id)).map(({ id }) => `…${id.slice(-4)}`)
  if (foreign.length === 0) return undefined
  const cause = `The IAM user ${user} has ${plural(foreign.length, 'access key')} that Driftwarden did not make (${foreign.join(', ')})`
  return `${cause}, and a rotation needs both of its two slots. Delete each in IAM once nothing uses it.`
}

function aboutOverlap(user: string): string {
  return `The IAM user ${user} can have two access keys, and the previous one still exists. The next can be made once its overlap is over and it is deleted.`
}

/**
 * A key has no name, so one is taken for ours only if it alone appeared between the listing before our call and that
 * call's end, and nobody has used it. Any doubt leaves it for a person.
 */
async function strays(keys: AccessKeys, { at, existing }: Intent): Promise<string[]> {
  if (!existing) return []
  const isOfThatTime = ({ createdAt }: AccessKey): boolean => createdAt.getTime() <= at.getTime() + CREATED_WITHIN
  const [key, another] = (await keys.list()).filter((key) => !existing.includes(key.id) && isOfThatTime(key))
  return key && !another && !(await keys.wasUsed(key.id)) ? [key.id] : []
}

async function verify(keys: AccessKeys, user: string, value: Secret, clock: Clock): Promise<void> {
  const pair = pairIn(value)
  if (!pair) throw new UserError('the new value is not an access key')
  for (let tries = 1; ; tries++) {
    const owner = await keys.ownerOf(pair).catch((error: unknown) => {
      if (tries === VERIFY.tries || !(error instanceof RemoteError && error.refused)) throw error
    })
    if (owner === undefined) await clock.sleep(VERIFY.pause)
    else if (owner.split(':user/')[1]?.split('/').at(-1)?.toLowerCase() === user.toLowerCase()) return
    else throw new UserError(`the new key of the IAM user ${user} belongs to ${owner}`)
  }
}
