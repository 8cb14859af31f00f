import type { ServiceStatus } from '../../usecases/queries/service-status.ts'
import type { Caller } from '../tokens.ts'
import type { Notice } from './notices.ts'

/** What every part of a page may need to know of the request. */
export interface View extends Caller {
  now: Date
  path: string
  /** Without the fields that a form left blank. */
  query: Readonly<Record<string, string>>
  /** What came of the button that led here. */
  notice?: Notice
  pauses: ServiceStatus['pauses']
}
