import * as z from 'zod'
import { type Fields, isEmpty } from '../../core/data.ts'
import type { Difference, Traits } from '../../core/trait.ts'
import {
  type AgentReference,
  agentReference,
  agentReferenceTraits,
  agentShorthands,
  expandAgent,
} from './agent-reference.ts'
import { omitDefaults } from './defaults.ts'
import { distinctBy } from './distinct.ts'
import { keyOfId } from './ids.ts'
import { tagOf } from './widening.ts'

const self = z.strictObject({ type: z.literal('self') })
const advisor = z.strictObject({ type: z.literal('advisor'), model: z.string().min(1) })
const disabled = z.strictObject({ type: z.literal('disabled') })
const enabled = z.strictObject({ type: z.literal('enabled') })

const member = z.union([...agentShorthands, z.discriminatedUnion('type', [agentReference, self])])
const rosterEntry = z.union([...agentShorthands, z.discriminatedUnion('type', [agentReference, self, advisor])])
const distinctMembers = distinctBy((entry: z.infer<typeof rosterEntry>) => keyOfMember(expandAgent(entry)))

const team = z.discriminatedUnion('type', [
  disabled,
  enabled
    .extend({
      inline_agents: z.discriminatedUnion('type', [enabled, disabled]).nullish(),
      predefined_agents: z.array(member).max(20).superRefine(distinctMembers).nullish(),
    })
    .refine(
      ({ inline_agents, predefined_agents }) => inline_agents?.type !== 'disabled' || !isEmpty(predefined_agents),
      'with inline_agents disabled, predefined_agents must name at least one agent',
    ),
])
type Team = z.infer<typeof team>

export const multiagent = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('coordinator'),
    agents: z.array(rosterEntry).min(1).max(20).superRefine(distinctMembers),
  }),
  z.strictObject({
    type: z.literal('multiagent_20261001'),
    advisor: z.discriminatedUnion('type', [disabled, enabled.extend({ model: z.string().min(1) })]).nullish(),
    subagents: team.nullish(),
    workflows: team.nullish(),
  }),
])
type Multiagent = z.infer<typeof multiagent>

function keyOfMember(entry: Fields): string {
  return keyOfId(entry.id ?? entry.type)
}

/**
 * An update is merged into what is stored, so every member is spelt out.
 * The API returns `self` as a reference to the agent's `ownId`.
 */
export function normaliseMultiagent(declared: Multiagent, ownId?: string): Multiagent {
  function expand<Entry extends z.infer<typeof rosterEntry>>(entry: Entry): Entry | z.infer<typeof member> {
    const expanded = expandAgent<Extract<z.infer<typeof rosterEntry>, { type: string }>>(entry)
    return expanded.type === 'agent' ? (expanded.id === ownId ? { type: 'self' } : expanded) : entry
  }

  function normaliseTeam(given: Team | null | undefined): Team {
    if (given && given.type !== 'enabled') return given
    return {
      type: 'enabled',
      inline_agents: given?.inline_agents ?? { type: 'enabled' },
      predefined_agents: (given?.predefined_agents ?? []).map(expand),
    }
  }

  if (declared.type === 'coordinator') return { ...declared, agents: declared.agents.map(expand) }
  if (declared.type !== 'multiagent_20261001') return declared
  return {
    ...declared,
    advisor: declared.advisor ?? { type: 'disabled' },
    subagents: normaliseTeam(declared.subagents),
    workflows: normaliseTeam(declared.workflows),
  }
}

const TEAMS = ['subagents', 'workflows'] as const

/** The other agents that it names, each with its path. */
export function rosterOf(given: Multiagent | null | undefined): { at: (string | number)[]; member: AgentReference }[] {
  const named = (entries: z.infer<typeof rosterEntry>[], ...path: string[]): ReturnType<typeof rosterOf> =>
    entries.flatMap((entry, index) => {
      const member = expandAgent<Extract<typeof entry, { type: string }>>(entry)
      return member.type === 'agent' ? [{ at: [...path, index], member }] : []
    })
  if (given?.type === 'coordinator') return named(given.agents, 'agents')
  return TEAMS.flatMap((name) => {
    const team = given?.[name]
    return team?.type === 'enabled' ? named(team.predefined_agents ?? [], name, 'predefined_agents') : []
  })
}

/** An update is merged into a `stored` configuration of the same type. */
export function multiagentToSend<Sent extends Multiagent>(wanted: Sent, stored?: Multiagent | null): Sent {
  if (wanted.type !== 'multiagent_20261001') return wanted
  const base = stored?.type === wanted.type ? stored : undefined
  const teamDefaults = { inline_agents: { type: 'enabled' }, predefined_agents: [] }
  const plain = { type: 'enabled', ...teamDefaults }
  const sent = omitDefaults<Extract<Multiagent, { type: 'multiagent_20261001' }>>(
    wanted,
    { advisor: { type: 'disabled' }, subagents: plain, workflows: plain },
    base,
  )
  const teams = TEAMS.map((name) => [name, sent[name] && omitDefaults(sent[name], teamDefaults, base?.[name])])
  return { ...sent, ...Object.fromEntries(teams) } as Sent
}

function addsOrEnables({ declared, live }: Difference): boolean {
  const isOff = (value: unknown): boolean => isEmpty(value) || tagOf(value) === 'disabled'
  return isOff(declared) && !isOff(live)
}

function rosterTraits(pattern: string): Traits {
  return { [pattern]: { keyedBy: keyOfMember }, ...agentReferenceTraits(`${pattern}[]`) }
}

export const multiagentTraits: Traits = {
  multiagent: { widens: addsOrEnables },
  'multiagent.type': { widens: ({ live }) => !isEmpty(live) },
  ...rosterTraits('multiagent.agents'),
  ...rosterTraits('multiagent.subagents.predefined_agents'),
  ...rosterTraits('multiagent.workflows.predefined_agents'),
}
