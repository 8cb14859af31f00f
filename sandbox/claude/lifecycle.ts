import { isDeepStrictEqual } from 'node:util'
import { refuse } from '../server/refusal.ts'
import type { Table } from '../server/table.ts'
import type { Workspace } from './workspace.ts'

interface Stored {
  id: string
  type: string
  updated_at: string
  archived_at: string | null
}

export function find<Row>(table: Table<Row>, id: string): Row {
  return table.get(id) ?? refuse(404, `${id} was not found`)
}

export function findWritable<Row extends Stored>(table: Table<Row>, id: string): Row {
  const row = find(table, id)
  if (row.archived_at === null) return row
  const code = row.type === 'environment' ? 'environment_archived' : undefined
  return refuse(400, `${id} is archived and cannot be changed`, { code })
}

/** For an id inside a request's body, where a bad one is the request's fault and not a 404. */
export function findReferenced<Row extends { id: string; archived_at?: string | null }>(
  table: Table<Row>,
  id: string,
  field: string,
): Row {
  const row = table.get(id) ?? refuse(400, `${field}: ${id} was not found`)
  return row.archived_at ? refuse(400, `${field}: ${id} is archived`) : row
}

export function create<Row extends Stored>(workspace: Workspace, table: Table<Row>, row: NoInfer<Row>): Row {
  table.put(row.id, row)
  workspace.announce('created', row)
  return row
}

/** A write that changes nothing moves no timestamp and sends no event. */
export function update<Row extends Stored>(
  workspace: Workspace,
  table: Table<Row>,
  next: NoInfer<Row>,
  action = 'updated',
): Row {
  if (isDeepStrictEqual(next, table.get(next.id))) return next
  const row = table.put(next.id, { ...next, updated_at: workspace.stamp() })
  workspace.announce(action, row)
  return row
}

export function archive<Row extends Stored>(workspace: Workspace, table: Table<Row>, row: NoInfer<Row>): Row {
  if (row.archived_at !== null) return row
  const now = workspace.stamp()
  const archived = table.put(row.id, { ...row, archived_at: now, updated_at: now })
  workspace.announce('archived', archived)
  return archived
}

export function remove<Row extends { id: string; type: string }>(
  workspace: Workspace,
  table: Table<Row>,
  id: string,
): Record<string, string> {
  const row = find(table, id)
  table.delete(id)
  workspace.announce('deleted', row)
  return { type: `${row.type}_deleted`, id }
}

/** An omitted field keeps its value; null is a value like any other. */
export function sentOr<Sent, Kept>(sent: Sent | undefined, kept: Kept): Sent | Kept {
  return sent === undefined ? kept : sent
}
