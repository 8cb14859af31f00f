import type { Live, Need, ReadVersion } from '../../core/kind.ts'
import type { AgentReference } from './agent-reference.ts'
import type { AgentSpec } from './agent-schema.ts'
import type { DeploymentSpec } from './deployment-schema.ts'
import { rosterOf } from './multiagent.ts'

/** What a run fails without. The agent is not among them, since archiving it archives its deployments. */
export async function needsOf({ spec }: Live, readVersion: ReadVersion): Promise<Need[]> {
  const { agent, environment_id, vault_ids = [], resources } = spec as DeploymentSpec
  const { id, version } = agent as AgentReference
  const pinned = (await readVersion('claude.agent', String(id), Number(version))) as AgentSpec | undefined
  const stores = resources.flatMap((mounted) => (mounted.type === 'memory_store' ? [mounted.memory_store_id] : []))
  const subagents = rosterOf(pinned?.multiagent).map(({ member }) => member.id)
  const each = (ids: readonly unknown[], kind: string, role: string, field: string): Need[] =>
    ids.map((one) => ({ kind, id: String(one), role, field }))
  return [
    ...each([environment_id], 'claude.environment', 'environment', 'environment_id'),
    ...each(vault_ids, 'claude.vault', 'vault', 'vault_ids'),
    ...each(stores, 'claude.memory_store', 'memory store', 'resources'),
    ...each(subagents, 'claude.agent', 'subagent', 'agent'),
  ]
}
