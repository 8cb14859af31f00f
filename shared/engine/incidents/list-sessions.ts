import { all } from '../../core/parallel.ts'
import { type Session, type SessionQuery, versionsIn } from '../../core/session.ts'
import type { Subject } from './subject.ts'

export interface Listed {
  /** The oldest first. */
  sessions: Session[]
  /** False if a list was longer than the query's limit. */
  whole: boolean
}

/**
 * The sessions that a subject leads, and those that have it as a delegate. Only the whole workspace's list shows the
 * second sort, so `asDelegate` may narrow that read, or leave it out.
 */
export async function listSessions(
  client: unknown,
  { id, sessions }: Subject,
  query: SessionQuery,
  asDelegate: SessionQuery | false = query,
): Promise<Listed> {
  const lists = await all(
    [{ ...query, lead: id }, ...(asDelegate ? [asDelegate] : [])].map((one) => sessions.list(client, one)),
  )
  const found = lists.flatMap((list) => list.sessions).filter((session) => versionsIn(session, id).length > 0)
  const distinct = [...new Map(found.map((session) => [session.id, session])).values()]
  return {
    sessions: distinct.sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt)),
    whole: lists.every(({ whole }) => whole),
  }
}
