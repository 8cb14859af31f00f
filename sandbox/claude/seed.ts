import { refuse } from '../server/refusal.ts'
import { raiseVersion } from './agents.ts'
import type { Workspace } from './workspace.ts'

/** What a new resource is known by, in place of what the sandbox would pick. */
export interface Identity {
  id: string
  /** An agent's version number, or the id of a skill's version. */
  version?: number | string
}

/** Runs a create, so that what it makes has the given id and version. */
export async function createAs(
  workspace: Workspace,
  { id, version }: Identity,
  create: () => Response | Promise<Response>,
): Promise<Response> {
  const { agents, environments, vaults, credentials, memory_stores, skills, deployments, files } = workspace
  const tables = [agents, environments, vaults, credentials, memory_stores, skills, deployments, files]
  if (tables.some((table) => table.get(id))) refuse(409, `${id} exists already`)
  // A skill takes its own id, and then its first version's.
  const reply = await workspace.organization.ids.giving(version === undefined ? [id] : [id, String(version)], create)
  const agent = agents.get(id)
  return agent ? Response.json(raiseVersion(workspace, agent, Number(version ?? 1))) : reply
}

/** A skill's create as a form, from `files` as text by path and any other fields. */
export function skillForm({ files, ...fields }: Record<string, unknown>): FormData {
  const form = new FormData()
  for (const [name, value] of Object.entries(fields)) form.set(name, String(value))
  for (const [path, text] of Object.entries(files ?? {})) form.append('files[]', new File([text], path))
  return form
}
