import type { Row, SessionRow } from '../platforms.ts'
import type { Worker } from '../scheduler.ts'

export interface Request {
  worker: Worker
  method: string
  path: string
  body: string
  stale?: boolean
}

/** A request that a platform took, and what it did to one resource. */
export interface Write extends Request {
  name: string
  /** Absent if it was created. */
  old?: Row
  /** Absent if it was removed. */
  row?: Row
  /** Everything that was live before and after it. */
  before: Row[]
  after: Row[]
  carriesSecret: boolean
}

/** Holds the engine to some of its promises. To add one, write a class with the hooks that it needs, and list it in `Oracle`. */
export interface Check {
  /** A resource was read directly. */
  read?(request: Request, row: Row): void
  wrote?(write: Write): void
  /** A session was sent an event or a token. */
  toSession?(request: Request, session: SessionRow): void
  /** An issuer stopped accepting a value. */
  revoked?(worker: Worker, value: string): void
  /** The alert receiver took an event. */
  alerted?(worker: Worker, body: string): void
  /** The bucket took an object. */
  saved?(key: string, text: string, by: Worker): void
  /** Someone put back, damaged or deleted a page of the ledger. `page` is what the engine is left to go by. */
  rewound?(key: string, page: object | undefined): void
  /** What must not remain once the faults have stopped and the work is done. */
  unfinished?(): string[]
}
