import { isFields } from '../../core/data.ts'
import type { Hint } from '../../core/platform.ts'
import type { Client } from './client.ts'
import { isId } from './ids.ts'
import { one, unlessNotFound } from './reply.ts'

const RUN = 'claude.deployment_run'
/** A credential cannot be read without its vault's id. Nothing follows from this kind, so the scan is a full one. */
const CREDENTIAL_IN_ANY_VAULT = 'claude.vault_credential'

/** The kind that an event concerns, by the part of its type before the dot. */
const KINDS = new Map([
  ['agent', 'claude.agent'],
  ['environment', 'claude.environment'],
  ['vault', 'claude.vault'],
  ['vault_credential', 'claude.credential'],
  ['memory_store', 'claude.memory_store'],
  ['deployment', 'claude.deployment'],
  ['deployment_run', 'claude.deployment'],
])

const REFRESH_FAILED =
  'the platform could not refresh its OAuth token: authorise again, and store the new tokens with `driftwarden secret set`'

export function hint(body: unknown, kinds: readonly string[]): Hint | undefined {
  const data = isFields(body) ? body.data : undefined
  if (!isFields(data) || typeof data.type !== 'string') return undefined
  const [subject = '', action] = data.type.split('.')
  const kind = KINDS.get(subject)
  // Older events name their subject by `id` alone.
  const id = data[`${subject}_id`] ?? data.id
  if (!kind || !kinds.includes(kind) || !isId(id)) return undefined
  if (subject === 'deployment_run') return { kind: RUN, id }
  if (subject !== 'vault_credential') return { kind, id }
  if (!isId(data.vault_id)) return { kind: CREDENTIAL_IN_ANY_VAULT, id }
  return { kind, id: `${data.vault_id}/${id}`, ...(action === 'refresh_failed' && { trouble: REFRESH_FAILED }) }
}

export async function follow({ api }: Client, { kind, id }: Hint): Promise<Hint | undefined> {
  if (kind !== RUN) return undefined
  const run = await unlessNotFound(one(api.deploymentRuns.retrieve(id)))
  return run && { kind: 'claude.deployment', id: run.deployment_id }
}
