import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { isEmpty } from '../../core/data.ts'
import { defineKind, type Live } from '../../core/kind.ts'
import type { Resolved } from '../../core/placeholder.ts'
import { type Agent, type AgentSpec, agentSchema, normaliseAgent } from './agent-schema.ts'
import { nameOf, toolToSend, toolTraits } from './agent-tools.ts'
import { agentWarnings } from './agent-warnings.ts'
import type { Client } from './client.ts'
import { omitDefaults } from './defaults.ts'
import { missingSkills } from './existence.ts'
import { keyOfId } from './ids.ts'
import { listInRanges } from './lists.ts'
import { marked } from './metadata.ts'
import { multiagentToSend, multiagentTraits } from './multiagent.ts'
import { everyPage, PAGE } from './paging.ts'
import { projection } from './projection.ts'
import { malformed, one } from './reply.ts'
import { found, liveOf, patchOf, removed } from './resource.ts'
import { sessions } from './sessions.ts'
import { unknownFields } from './unknown-fields.ts'
import { sameUrl } from './url.ts'
import { always, gainsItem, tagOf } from './widening.ts'

const KIND = 'claude.agent'

const declarable = projection(agentSchema)

function toLive(item: Beta.BetaManagedAgentsAgent): Live {
  if (!item.model) throw malformed(`in ${item.id}`)
  const known = declarable(item)
  const spec = normaliseAgent(known, item.name, item.id)
  const live = liveOf(item, item.name, spec, unknownFields(agent.traits, item, known))
  return { ...live, revision: item.version, version: item.version }
}

/** An agent without the defaults inside its fields. `stored` is what an update is to replace. */
function toSend(spec: Resolved<AgentSpec>, stored?: AgentSpec): Resolved<AgentSpec> {
  return {
    ...spec,
    model: omitDefaults(spec.model, { speed: 'standard' }, stored?.model),
    tools: spec.tools?.map(toolToSend),
    skills: spec.skills?.map((skill) => omitDefaults(skill, { version: 'latest' })),
    multiagent: spec.multiagent && multiagentToSend(spec.multiagent, stored?.multiagent),
  }
}

const DEFAULTS = { tools: [], mcp_servers: [], skills: [], execution_identity: { type: 'service_account' } }

export const agent = defineKind<Client, Agent, AgentSpec>({
  name: KIND,
  summary: 'A model with its prompt, tools, skills and subagents.',
  schema: agentSchema,
  traits: {
    'model.effort': { platformPicks: 'remembered' },
    ...toolTraits,
    mcp_servers: { keyedBy: nameOf, widens: gainsItem },
    'mcp_servers[].url': { same: sameUrl, widens: always },
    skills: { keyedBy: (skill) => keyOfId(skill.skill_id), widens: gainsItem },
    'skills[].skill_id': { ref: 'claude.skill', pins: 'version' },
    // The API may answer `latest` with the version that it stands for.
    'skills[].version': { platformPicks: 'any', same: (declared) => declared === 'latest' },
    ...multiagentTraits,
    execution_identity: { widens: ({ live }) => !isEmpty(live) && tagOf(live) !== 'service_account' },
  },
  normalise: (declared, name) => normaliseAgent(declared, name),
  warnings: agentWarnings,
  identity: (spec) => String(spec.name),
  recognisedBy: 'marker',
  removals: ['archive'],

  list: (reader) =>
    listInRanges(reader, KIND, (query) => reader.client.api.agents.list({ ...query, limit: PAGE }), toLive),
  get: ({ client }, id) => found(client.api.agents.retrieve(id), toLive),
  async versions({ client }, id, from) {
    const newestFirst = await everyPage(
      (cursor) => client.api.agents.versions.list(id, { ...cursor, limit: PAGE }),
      ({ version }) => version <= from,
    )
    return newestFirst
      .filter(({ version }) => version >= from)
      .sort((a, b) => a.version - b.version)
      .map(toLive)
  },
  sessions,
  check: (reader, spec) => missingSkills(reader, (spec as AgentSpec).skills ?? []),
  create: ({ api }, { spec, marker }) =>
    one(api.agents.create(marked(omitDefaults(toSend(spec), DEFAULTS), marker))).then(toLive),
  update({ api }, update) {
    const stored = update.live.spec as AgentSpec
    const patch = patchOf({ ...update, spec: toSend(update.spec, stored) })
    // Left out, the stored effort would stay.
    const model = patch.model && { ...(stored.model.effort && { effort: null }), ...patch.model }
    return one(api.agents.update(update.live.id, { ...patch, model, version: Number(update.live.version) })).then(
      toLive,
    )
  },
  remove: ({ api }, { live }) => removed('archive', api.agents.archive(live.id)),
})
