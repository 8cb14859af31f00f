import { isFields } from '../../core/data.ts'
import type { Hint } from '../../core/platform.ts'
import type { Client } from './client.ts'
import { isId } from './ids.ts'
import { one, unlessNotFound } from './reply.ts'

const RUN = 'claude.deployment_run'

/** By the part of an event's type before the dot: the kind, and the fields that make up its id. */
const SUBJECTS = new Map<string, [kind: string, ...idFields: string[]]>([
  ['agent', ['claude.agent', 'agent_id']],
  ['environment', ['claude.environment', 'environment_id']],
  ['vault', ['claude.vault', 'vault_id']],
  ['vault_credential', ['claude.credential', 'vault_id', 'vault_credential_id']],
  ['memory_store', ['claude.memory_store', 'memory_store_id']],
  ['deployment', ['claude.deployment', 'deployment_id']],
  ['deployment_run', [RUN, 'deployment_run_id']],
])

const REFRESH_FAILED =
  'the platform could not refresh its OAuth token: authorise again, and store the new tokens with `driftwarden secret set`'

export function hint(body: unknown): Hint | undefined {
  const data = isFields(body) ? body.data : undefined
  if (!isFields(data) || typeof data.type !== 'string') return undefined
  const [kind, ...idFields] = SUBJECTS.get(data.type.split('.')[0] ?? '') ?? []
  const parts = idFields.map((field) => data[field])
  if (!kind || !parts.every(isId)) return undefined
  const id = parts.join('/')
  return data.type === 'vault_credential.refresh_failed' ? { kind, id, trouble: REFRESH_FAILED } : { kind, id }
}

export async function follow({ api }: Client, { kind, id }: Hint): Promise<Hint | undefined> {
  if (kind !== RUN) return undefined
  const run = await unlessNotFound(one(api.deploymentRuns.retrieve(id)))
  return run && { kind: 'claude.deployment', id: run.deployment_id }
}
