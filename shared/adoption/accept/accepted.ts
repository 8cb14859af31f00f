import type { Address } from '../../core/address.ts'
import type { Change } from '../../core/finding.ts'

/** What `accept` did. It is plain data, and holds no secret. */
export interface Accepted {
  address: Address
  /** In each, `live` is now declared. Empty if nothing differed. */
  changes: Change[]
  /** Those that were edited, relative to the project. */
  files: string[]
  /** Differences that no file can take, each with what to do instead. */
  remaining: string[]
  notes: string[]
}
