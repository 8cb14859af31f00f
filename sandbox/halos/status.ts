export const ROLES = ['viewer', 'operator', 'approver', 'auditor', 'admin'] as const
export type Role = (typeof ROLES)[number]

export interface Scope {
  rings?: string[]
  units?: string[]
}

interface Grants {
  roles: string[]
  permissions: string[]
  bindings: { role: string; scope: Scope; source: string }[]
}

interface Release {
  published: boolean
  digest: string
  seq: number
  expired: boolean
  expiresAt: string
  stale: boolean
  suspicious: boolean
  error: string
}

interface RingRelease extends Release {
  ring: string
  /** One for each experiment that the ring's release routes to. */
  channels: (Release & { channel: string })[]
  driftHosts: number
  convergence: { total: number; onDigest: number; other: number }
}

interface Rollout {
  timeline: { rollout: string; axis: string; status: string; experiment: string }
  state?: { step: number; stepName: string; halted: string; haltReason: string }
}

/** The reply of each status route, under the route's name. Edit it freely. */
export interface Status {
  me: Grants & { id: string; kind: string; admin: boolean; groups: string[] | null; ring: string }
  capabilities: Grants & { killSwitch: boolean }
  releases: { registry: string; stale: boolean; rings: RingRelease[] }
  experiments: { name: string; type: string; axis: string; status: string; rings: string[] }[]
  rollouts: Rollout[]
  killswitch: {
    version: number
    /** A killed toggle is `toggle:NAME` here, and is not among the experiments. */
    killed: { experiment: string; killed: boolean; by: string; at: string; reason: string }[]
  }
  fleet: {
    total: number
    driftHosts: number
    rings: { ring: string; hosts: number; percent: number; driftHosts: number }[]
    hosts: { hostname: string; user: string; ring: string; digest: string; drift: string[] | null }[]
  }
}

export const ADMIN = 'admin@example.com'
export const UNITS = ['engineering', 'platform', 'support']
const HOSTS_PER_RING = { 'ring0-internal': 1, 'ring1-canary': 2, 'ring2-broad': 7 }
const DIGEST = `sha256:${'ab'.repeat(32)}`

const SOUND_RELEASE: Release = {
  published: true,
  digest: DIGEST,
  seq: 1,
  expired: false,
  expiresAt: '2099-01-01T00:00:00Z',
  stale: false,
  suspicious: false,
  error: '',
}

/** A ring takes on its channels' `stale` and `suspicious`, and nothing else of theirs. */
export function showReleases({ rings, ...releases }: Status['releases']): Status['releases'] {
  const shown = rings.map((ring) => ({
    ...ring,
    stale: [ring, ...ring.channels].some(({ stale }) => stale),
    suspicious: [ring, ...ring.channels].some(({ suspicious }) => suspicious),
  }))
  return { ...releases, rings: shown }
}

export function grantsOf(role: Role, scope: Scope, source: string): Grants {
  const own = { viewer: [], operator: ['operate'], approver: ['approve'], auditor: ['audit'] }
  const permissions = ['read', ...(role === 'admin' ? [...Object.values(own).flat(), 'admin'] : own[role])]
  return { roles: [role], permissions, bindings: [{ role, scope, source }] }
}

export function healthyStatus(): Status {
  const rings = Object.entries(HOSTS_PER_RING)
  const hosts = rings.flatMap(([ring, count]) =>
    Array.from({ length: count }, (_, index) => {
      const hostname = `${ring}-laptop-${index + 1}`
      return { hostname, user: `${hostname}@example.com`, ring, digest: DIGEST, drift: null }
    }),
  )
  return {
    me: {
      id: ADMIN,
      kind: 'user',
      admin: true,
      groups: null,
      ring: 'ring0-internal',
      ...grantsOf('admin', {}, 'policy'),
    },
    capabilities: { killSwitch: true, ...grantsOf('admin', {}, 'policy') },
    releases: {
      registry: 'registry.example.com/halos',
      stale: false,
      rings: rings.map(([ring, total]) => ({
        ring,
        ...SOUND_RELEASE,
        channels: ring === 'ring1-canary' ? [{ channel: 'new-model', ...SOUND_RELEASE }] : [],
        driftHosts: 0,
        convergence: { total, onDigest: total, other: 0 },
      })),
    },
    experiments: [{ name: 'new-model', type: 'canary', axis: 'traffic', status: 'running', rings: ['ring1-canary'] }],
    rollouts: [
      {
        timeline: { rollout: 'new-model', axis: 'traffic', status: 'active', experiment: 'new-model' },
        state: { step: 1, stepName: 'canary', halted: '', haltReason: '' },
      },
    ],
    killswitch: { version: 0, killed: [] },
    fleet: {
      total: hosts.length,
      driftHosts: 0,
      rings: rings.map(([ring, count]) => ({
        ring,
        hosts: count,
        percent: (100 * count) / hosts.length,
        driftHosts: 0,
      })),
      hosts,
    },
  }
}
