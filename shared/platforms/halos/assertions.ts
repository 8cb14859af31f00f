import * as z from 'zod'
import { plural } from '../../core/text.ts'
import type { Release, Status, StatusRoute } from './replies.ts'
import { role } from './roles.ts'

export type ReadStatus = <Route extends StatusRoute>(route: Route) => Promise<Status[Route]>

const names = z.array(z.string().min(1)).min(1)
const percent = z.number().min(0).max(100)
const rings = names.optional().describe('Rings that must exist, and that the rest applies to; all by default.')

/** A section that asserts nothing could never fail. */
function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const hint = `assert something: give ${Object.keys(shape).join(' or ')}`
  return z.strictObject(shape).refine((given) => Object.keys(given).length > 0, hint)
}

export const assertionsSchema = section({
  me: section({
    roles: z.array(role).min(1).optional().describe("Roles that the target's credential must have."),
    permissions: names.optional().describe('Permissions that it must have.'),
    admin: z.boolean().optional().describe('Whether it must be an admin, or must not.'),
  }).optional(),
  capabilities: z
    .strictObject({ kill_switch: z.boolean().describe('Whether a kill switch is configured.') })
    .optional(),
  releases: section({
    rings,
    healthy: z
      .literal(true)
      .optional()
      .describe('Each release, with its channels, is published, and not expired, stale, suspicious or in error.'),
    min_converged_percent: percent.optional().describe("The least share of each ring's hosts on its release."),
  }).optional(),
  experiments: z
    .strictObject({
      names: names.describe('Experiments that must exist.'),
      status: z.string().min(1).optional().describe('The status that each must have.'),
    })
    .optional(),
  rollouts: section({
    names: names.optional().describe('Rollouts that must exist, and that the rest applies to; all by default.'),
    none_halted: z.literal(true).optional(),
    status: z.string().min(1).optional().describe('The status that each must have.'),
  }).optional(),
  killswitch: z
    .strictObject({
      none_active: z.literal(true),
      experiments: names
        .optional()
        .describe('Experiments that must exist, or toggles as toggle:NAME, whose kills count; any by default.'),
    })
    .optional(),
  fleet: section({
    rings,
    max_drift_percent: percent.optional().describe("The greatest share of each ring's hosts that may drift."),
    min_hosts: z.int().min(1).optional().describe('The fewest hosts that must report in each ring.'),
  }).optional(),
})
export type Assertions = z.infer<typeof assertionsSchema>

/** A message for each assertion that fails. None quotes a live count, which would raise an event at every scan. */
type Check<Route extends StatusRoute> = (wanted: Required<Assertions>[Route], read: ReadStatus) => Promise<Failure[]>
type Failure = string | false

const CHECKS: { [Route in StatusRoute]: Check<Route> } = {
  async me({ roles = [], permissions = [], admin }, read) {
    const me = await read('me')
    return [
      ...roles.map((name) => !me.roles.includes(name) && `the credential lacks the role ${name}`),
      ...permissions.map((name) => !me.permissions.includes(name) && `the credential lacks the permission ${name}`),
      admin === !me.admin && `the credential is ${admin ? 'not ' : ''}an admin`,
    ]
  },

  async capabilities({ kill_switch }, read) {
    const { killSwitch } = await read('capabilities')
    return [kill_switch !== killSwitch && `the kill switch is ${kill_switch ? 'not ' : ''}configured`]
  },

  async releases({ rings, healthy, min_converged_percent: least = 0 }, read) {
    const all = (await read('releases')).rings
    if (all.length === 0 && !rings) return ['Halos shows no ring']
    return each('ring', rings, new Map(all.map((ring) => [ring.ring, ring])), (release, ring) => {
      const { channels, convergence } = release
      const faults = [
        ...faultsOf(release, `the release of ${ring}`),
        ...channels.flatMap((channel) => faultsOf(channel, `channel ${channel.channel} of ${ring}`)),
      ]
      return [
        ...(healthy ? faults : []),
        convergence.onDigest * 100 < least * convergence.total && `under ${least}% of ${ring} is on its release`,
      ]
    })
  },

  async experiments({ names, status }, read) {
    const statuses = new Map((await read('experiments')).map((experiment) => [experiment.name, experiment.status]))
    return each('experiment', names, statuses, (live, experiment) => [wrongStatus(experiment, live, status)])
  },

  async rollouts({ names, none_halted = false, status }, read) {
    const all = new Map((await read('rollouts')).map((rollout) => [rollout.timeline.rollout, rollout]))
    return each('rollout', names, all, ({ timeline, state, stateError }, rollout) => [
      none_halted && Boolean(state?.halted) && `${rollout} is halted`,
      none_halted && Boolean(stateError) && `Halos cannot read the state of ${rollout}`,
      wrongStatus(rollout, timeline.status, status),
    ])
  },

  async killswitch({ experiments }, read) {
    const active = (await read('killswitch')).killed.filter((kill) => kill.killed).map((kill) => kill.experiment)
    // A toggle can be killed, and is not listed among the experiments.
    const listed = experiments?.filter((name) => !name.startsWith('toggle:')) ?? []
    return [
      ...(listed.length > 0 ? await CHECKS.experiments({ names: listed }, read) : []),
      ...active.map((name) => (experiments?.includes(name) ?? true) && `a kill is active for ${name}`),
    ]
  },

  async fleet({ rings, max_drift_percent: most = 100, min_hosts = 0 }, read) {
    const all = new Map((await read('fleet')).rings.map((ring) => [ring.ring, ring]))
    if (all.size === 0 && !rings) return ['no host reports to Halos']
    // The fleet lists only the rings that some host reports from.
    const absent = (ring: string): string => `no host reports from ${ring}`
    const check = ({ hosts, driftHosts }: Status['fleet']['rings'][number], ring: string): Failure[] => [
      driftHosts * 100 > most * hosts && `over ${most}% of ${ring} is drifting`,
      hosts < min_hosts && `${ring} has fewer than ${plural(min_hosts, 'host')}`,
    ]
    return each('ring', rings, all, check, absent)
  },
}

/** Judges the named items, or all. A name that Halos does not show fails, so that a typing slip cannot pass for health. */
function each<Item>(
  noun: string,
  names: readonly string[] | undefined,
  items: ReadonlyMap<string, Item>,
  check: (item: Item, label: string) => Failure[],
  absent = (label: string): string => `Halos shows no ${label}`,
): Failure[] {
  return (names ?? [...items.keys()]).flatMap((name) => {
    const item = items.get(name)
    return item === undefined ? absent(`${noun} ${name}`) : check(item, `${noun} ${name}`)
  })
}

function faultsOf({ published, expired, stale, suspicious, error }: Release, label: string): Failure[] {
  const faults = Object.entries({ unpublished: !published, expired, stale, suspicious, 'in error': error !== '' })
  return faults.map(([fault, present]) => present && `${label} is ${fault}`)
}

function wrongStatus(label: string, live: string, wanted: string | undefined): Failure {
  return wanted !== undefined && live !== wanted && `${label} is ${live || 'without a status'}, not ${wanted}`
}

/** Sorted, since the order of Halos's lists means nothing. */
export async function failuresOn<Route extends StatusRoute>(
  route: Route,
  wanted: Required<Assertions>[Route] | undefined,
  read: ReadStatus,
): Promise<string[]> {
  const failures = wanted ? await CHECKS[route](wanted, read) : []
  return [...new Set(failures.filter((failure) => failure !== false))].sort()
}
