import { createHash } from 'node:crypto'
import * as z from 'zod'
import type { Clock } from '../server/clock.ts'
import { parse, refuse } from '../server/refusal.ts'
import { type Journal, Table } from '../server/table.ts'
import { ROLES, type Role, type Scope, UNITS } from './status.ts'

export interface Token {
  id: string
  principal: string
  name: string
  role: Role
  scope: Scope
  description?: string
  owner?: string
  createdBy: string
  createdAt: string
  expiresAt: string
  expired: boolean
  revoked: boolean
  revokedAt?: string
  revokedBy?: string
  revokeReason?: string
}

const HOUR_MS = 3_600_000
const MAX_TTL_MS = 90 * 24 * HOUR_MS
const MAX_ACTIVE = 1000
const UNIT_MS: Record<string, number> = { h: HOUR_MS, m: 60_000, s: 1000, ms: 1, us: 1e-3, µs: 1e-3, ns: 1e-6 }
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(h|ms|m|s|us|µs|ns)/g

const Note = z
  .string()
  .trim()
  .regex(/^\P{Cc}*$/u, 'must have no control characters')
  .refine((text) => Buffer.byteLength(text) <= 256, 'must be at most 256 bytes')
  .optional()
const Names = z
  .array(z.string())
  .transform((names) => [...new Set(names)].sort())
  .nullish()

const Create = z.strictObject({
  name: z
    .string()
    .regex(
      /^[a-z0-9][a-z0-9._-]{0,62}$/,
      'must be 1 to 63 of a-z, 0-9, ".", "_" and "-", and start with a letter or digit',
    ),
  role: z.enum(ROLES),
  ttl: z.string().optional(),
  owner: Note,
  description: Note,
  scope: z.strictObject({ rings: Names, units: Names }).nullish(),
})
const Revoke = z.strictObject({ reason: z.string().trim().min(1).max(1000) })

export class Tokens {
  readonly #table: Table<Token>
  readonly #idByValue = new Map<string, string>()

  constructor(
    private readonly clock: Clock,
    journal: Journal,
  ) {
    this.#table = new Table(journal)
  }

  all(): Token[] {
    return this.#table.all().map((token) => this.#show(token))
  }

  get(id: string): Token | undefined {
    const token = this.#table.get(id)
    return token && this.#show(token)
  }

  /** The token with this value, unless it is revoked or expired. */
  holder(value: string): Token | undefined {
    const token = this.get(this.#idByValue.get(value) ?? '')
    return token && isActive(token) ? token : undefined
  }

  mint(body: unknown, createdBy: string, knownRings: string[]): { token: string; serviceToken: Token } {
    const { name, role, ttl, owner, description, scope } = parse(Create, body)
    const lifeMs = ttl ? parseTtl(ttl) : MAX_TTL_MS
    const granted = scope ? checkScope(scope.rings ?? [], scope.units ?? [], knownRings) : {}
    if (this.#idByValue.size >= MAX_ACTIVE && this.all().filter(isActive).length >= MAX_ACTIVE) {
      refuse(409, `there are already ${MAX_ACTIVE} active service tokens`)
    }
    const id = (this.#idByValue.size + 1).toString(16).padStart(15, '0').padStart(16, 'a')
    const token = `halo_sat_${id}${createHash('sha256').update(id).digest('hex')}`
    const createdAt = this.clock.stamp()
    this.#idByValue.set(token, id)
    const serviceToken = this.#table.put(id, {
      id,
      principal: `service-account:${name}:${id}`,
      name,
      role,
      scope: granted,
      ...(description && { description }),
      ...(owner && { owner }),
      createdBy,
      createdAt,
      expiresAt: new Date(Date.parse(createdAt) + lifeMs).toISOString(),
      expired: false,
      revoked: false,
    })
    return { token, serviceToken }
  }

  revoke(token: Token, body: unknown, revokedBy: string): Token {
    const { reason: revokeReason } = parse(Revoke, body)
    if (token.revoked) return token
    return this.#table.put(token.id, {
      ...token,
      revoked: true,
      revokedAt: this.clock.stamp(),
      revokedBy,
      revokeReason,
    })
  }

  alter(id: string, changes: Partial<Token>): void {
    this.#table.put(id, { ...(this.#table.get(id) ?? refuse(404, 'no such service token')), ...changes })
  }

  #show(token: Token): Token {
    return { ...token, expired: this.clock.hasPassed(token.expiresAt) }
  }
}

function isActive(token: Token): boolean {
  return !token.revoked && !token.expired
}

function parseTtl(ttl: string): number {
  if (ttl.replace(DURATION_PART, '') !== '') refuse(400, `ttl: "${ttl}" is not a duration such as 720h`)
  const parts = [...ttl.matchAll(DURATION_PART)]
  const ms = parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0)
  return ms >= HOUR_MS && ms <= MAX_TTL_MS ? ms : refuse(400, 'ttl: must be between 1h and 2160h')
}

function checkScope(rings: string[], units: string[], knownRings: string[]): Scope {
  if (rings.length + units.length === 0) refuse(400, 'scope: names no ring or unit; omit it for a global token')
  for (const ring of rings) if (!knownRings.includes(ring)) refuse(400, `scope: unknown ring "${ring}"`)
  for (const unit of units) if (!UNITS.includes(unit)) refuse(400, `scope: unknown unit "${unit}"`)
  return { ...(rings.length > 0 && { rings }), ...(units.length > 0 && { units }) }
}
