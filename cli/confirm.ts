import { UserError } from '../shared/core/errors.ts'
import type { Session } from './session.ts'
import { askYesNo } from './terminal/prompts.ts'

/** Asks, and throws `undone` unless the answer is yes. */
export async function assertConfirmed(session: Session, question: string, undone: string): Promise<void> {
  if (!session.canPrompt) throw new UserError(`${undone}, since there is no terminal to confirm at: add --yes`)
  if (!(await askYesNo(session, question))) throw new UserError(undone)
}
