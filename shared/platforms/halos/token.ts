import * as z from 'zod'
import { isEmpty, isFields } from '../../core/data.ts'
import { RemoteError, UserError } from '../../core/errors.ts'
import { defineKind, type Live, type Reader } from '../../core/kind.ts'
import { rotationSettings } from '../../core/rotation-settings.ts'
import { someOf } from '../../core/text.ts'
import type { Difference } from '../../core/trait.ts'
import type { HalosClient } from './client.ts'
import { MAX_TEXT_BYTES, sameDescription, splitMarker } from './description.ts'
import type { Token } from './replies.ts'
import { allowsMore, role } from './roles.ts'
import { type TokenSpec, tokenIssuer } from './token-issuer.ts'
import { formatTtl, parseTtl, ttl } from './ttl.ts'

const KIND = 'halos.token'

const NAME = /^[a-z0-9._-]{1,63}$/
const NAME_RULE = 'a Halos token is named with at most 63 of a-z, 0-9, ".", "_" and "-"'
const BAD_START = 'Halos refuses a token whose name does not start with a letter or a digit: rename it'

const line = z
  .string()
  .refine((text) => Buffer.byteLength(text.trim()) <= MAX_TEXT_BYTES, `Halos takes at most ${MAX_TEXT_BYTES} bytes`)
  .refine((text) => !/\p{Cc}/u.test(text.trim()), 'write one line, with no control characters')

const schema = z.strictObject({
  name: z
    .string()
    .regex(NAME, NAME_RULE)
    .optional()
    .describe("The token's name in Halos; the declaration's by default."),
  role,
  ttl: ttl.optional().describe("How long each token lasts; the server's maximum by default."),
  owner: line.optional(),
  description: line.optional(),
  scope: z
    .strictObject({ rings: z.array(z.string().min(1)).optional(), units: z.array(z.string().min(1)).optional() })
    // An emptied list must not quietly turn into a token for everything.
    .refine(
      (scope) => !Object.values(scope).every(isEmpty),
      'name a ring or a unit, or leave scope out for a global token',
    )
    .optional()
    .describe('The rings and units that the role is limited to; global by default.'),
  ...rotationSettings.shape,
})

export const token = defineKind<HalosClient, z.infer<typeof schema>, TokenSpec>({
  name: KIND,
  summary: 'A Halos service token. Its value becomes the secret of the same name.',
  schema,
  traits: {
    name: { immutable: true },
    role: { immutable: true, widens: ({ declared, live }) => allowsMore(live, declared) },
    ttl: {
      immutable: true,
      platformPicks: 'any',
      widens: ({ declared, live }) => parseTtl(String(live)) > parseTtl(String(declared)),
    },
    owner: { immutable: true },
    description: { immutable: true, same: sameDescription },
    scope: { immutable: true, widens: reachesFurther },
    'scope.rings': { unordered: true },
    'scope.units': { unordered: true },
  },
  normalise(declared, declarationName) {
    const { name = declarationName } = declared
    if (!NAME.test(name)) throw new UserError(`${NAME_RULE}: rename the declaration, or set name in its spec`)
    return normalForm({ ...declared, name })
  },
  warnings: ({ name = '' }) => (/^[._-]/.test(name) ? [{ path: ['name'], message: BAD_START, refused: true }] : []),
  exceededLimit({ role }, { halos_roles: roles }) {
    if (!Array.isArray(roles) || roles.includes(role)) return undefined
    return { field: 'role', limit: `halos_roles: [${roles.join(', ')}]` }
  },
  identity: (spec) => String(spec.name),
  recognisedBy: 'marker',
  removals: ['revoke'],

  async list(reader) {
    try {
      const tokens = await reader.once(readTokens)
      await assertNoneHidden(reader, tokens)
      return tokens.map(toLive)
    } catch (error) {
      if (reader.bound(KIND).length === 0 && (await isNoAdmin(reader.client, error))) return []
      throw error
    }
  },
  /** A declared token needs the list that `list` can do without. */
  async check(reader) {
    await reader.once(readTokens)
    return []
  },
  async remove(client, { live }) {
    await client.revoke(live.id, 'Pruned by Driftwarden: no longer declared')
    return 'revoke'
  },
  issuer: tokenIssuer,
})

function readTokens({ client }: Reader<HalosClient>): Promise<Token[]> {
  return client.tokens()
}

/** A scoped admin's list leaves out the tokens beyond its scope, so there it does not show that one is gone. */
async function assertNoneHidden(reader: Reader<HalosClient>, tokens: readonly Token[]): Promise<void> {
  const listed = new Set(tokens.map(({ id }) => id))
  const unlisted = reader.bound(KIND).flatMap(({ id }) => (listed.has(id) ? [] : id))
  if (unlisted.length === 0) return
  const asAdmin = (await reader.client.status('me')).bindings.filter(({ role }) => role === 'admin')
  const isScoped = asAdmin.length > 0 && asAdmin.every(({ scope = {} }) => !Object.values(scope).every(isEmpty))
  if (!isScoped) return
  throw new UserError(
    `the target's token has a scope, and Halos does not show it ${someOf(unlisted.sort(), 3)}, which may still work: give the target a token whose scope covers every declared one, or \`driftwarden forget\` the declaration`,
  )
}

/** Only an admin may list tokens, and a target that has nothing but checks should not need one. */
export async function isNoAdmin(client: HalosClient, error: unknown): Promise<boolean> {
  if (!(error instanceof RemoteError && error.status === 403)) return false
  return !(await client.status('me')).roles.includes('admin')
}

function normalForm({ name, role, ttl, owner, description, scope }: TokenSpec): TokenSpec {
  const axes = Object.entries(scope ?? {}).filter(([, names]) => !isEmpty(names))
  return {
    name,
    role,
    ...(ttl && { ttl: formatTtl(parseTtl(ttl)) }),
    ...(owner?.trim() && { owner: owner.trim() }),
    ...(description?.trim() && { description: description.trim() }),
    ...(axes.length > 0 && {
      scope: Object.fromEntries(axes.map(([axis, names]) => [axis, [...new Set(names)].sort()])),
    }),
  }
}

function toLive(token: Token): Live {
  const { id, name, createdAt, expiresAt } = token
  const { description, marker } = splitMarker(token.description)
  const ttl = formatTtl(Date.parse(expiresAt) - Date.parse(createdAt))
  const ended = token.revoked ? 'revoked' : token.expired ? 'expired' : undefined
  return { id, name, spec: { ...normalForm({ ...token, description, ttl }) }, marker, ended, createdAt, expiresAt }
}

/** No list means no limit, so a scope widens by losing a whole list as well as by gaining a name. */
function reachesFurther({ declared, live }: Pick<Difference, 'declared' | 'live'>): boolean {
  if (isEmpty(declared)) return false
  if (isFields(declared) && isFields(live)) {
    return Object.keys(declared).some((axis) => reachesFurther({ declared: declared[axis], live: live[axis] }))
  }
  return isEmpty(live) || [live].flat().some((name) => ![declared].flat().includes(name))
}
