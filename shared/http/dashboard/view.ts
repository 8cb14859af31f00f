import type { Role } from '../keys.ts'

/** What every part of a page may need to know of the request. */
export interface View {
  role: Role
  now: Date
  path: string
  /** Without the fields that a form left blank. */
  query: Readonly<Record<string, string>>
}
