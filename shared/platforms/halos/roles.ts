import * as z from 'zod'

export const role = z.enum(['viewer', 'operator', 'approver', 'auditor', 'admin'])
type Role = z.infer<typeof role>

/** Roles are not ranked: an auditor may read the audit log, and nothing that a viewer may. */
const PERMISSIONS: Record<Role, readonly string[]> = {
  viewer: ['read'],
  operator: ['read', 'operate'],
  approver: ['read', 'approve'],
  auditor: ['audit'],
  admin: ['read', 'operate', 'approve', 'audit', 'admin'],
}

/** Whether `live` allows anything that `declared` does not. A role that we do not know might. */
export function allowsMore(live: unknown, declared: unknown): boolean {
  const [has, may] = [live, declared].map((name) => role.safeParse(name).data)
  return !has || !may || PERMISSIONS[has].some((permission) => !PERMISSIONS[may].includes(permission))
}
