import * as z from 'zod'

/** The server is written in Go, which sends an empty list as null. */
function list<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .array(item)
    .nullable()
    .transform((items) => items ?? [])
}

const names = list(z.string()).default([])
const text = z.string().default('')
const timestamp = z.iso.datetime({ offset: true })
const scope = z.object({ rings: names, units: names })

export const tokenReply = z.object({
  id: z.string().min(1),
  name: z.string(),
  role: z.string(),
  scope,
  description: text,
  owner: text,
  createdAt: timestamp,
  expiresAt: timestamp,
  expired: z.boolean(),
  revoked: z.boolean(),
})
export type Token = z.infer<typeof tokenReply>

export const tokensReply = z.object({ tokens: list(tokenReply) })
export const mintReply = z.object({ token: z.string().min(1), serviceToken: tokenReply })

const grants = {
  roles: list(z.string()),
  permissions: list(z.string()),
  bindings: list(z.object({ role: z.string(), scope: scope.optional(), source: text })).default([]),
}

const release = z.object({
  published: z.boolean(),
  digest: text,
  seq: z.number().optional(),
  expired: z.boolean(),
  expiresAt: z.string().nullish(),
  stale: z.boolean(),
  suspicious: z.boolean(),
  error: text,
})
export type Release = z.infer<typeof release>

const ringRelease = z.object({
  ring: z.string(),
  ...release.shape,
  channels: list(z.object({ channel: z.string(), ...release.shape })).default([]),
  driftHosts: z.number(),
  convergence: z.object({ total: z.number(), onDigest: z.number(), other: z.number() }),
})

const rollout = z.object({
  timeline: z.object({ rollout: z.string(), axis: text, status: text, experiment: text }),
  state: z.object({ step: z.number().optional(), stepName: text, halted: text, haltReason: text }).nullish(),
  stateError: z.string().optional(),
})

const kill = z.object({ experiment: z.string(), killed: z.boolean(), by: text, at: text, reason: text })

// Parsing keeps only the keys named here, which is what drops the fleet's per-host rows.
const replies = {
  me: z.object({ id: z.string(), kind: text, admin: z.boolean(), groups: names, ring: text, ...grants }),
  capabilities: z.object({ killSwitch: z.boolean(), ...grants }),
  releases: z.object({ registry: text, stale: z.boolean(), rings: list(ringRelease) }),
  experiments: list(z.object({ name: z.string(), type: text, axis: text, status: text, rings: names })),
  rollouts: list(rollout),
  killswitch: z.object({ version: z.number(), killed: list(kill) }),
  fleet: z.object({
    total: z.number(),
    driftHosts: z.number(),
    rings: list(z.object({ ring: z.string(), hosts: z.number(), percent: z.number(), driftHosts: z.number() })),
  }),
}

export type StatusRoute = keyof typeof replies
export type Status = { [Route in StatusRoute]: z.infer<(typeof replies)[Route]> }
export const STATUS: { [Route in StatusRoute]: z.ZodType<Status[Route]> } = replies
