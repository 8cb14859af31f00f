import { confirm, isCancel, password } from '@clack/prompts'
import { UserError } from '../../shared/core/errors.ts'
import { printable } from '../../shared/core/text.ts'
import type { Session } from '../session.ts'

// Import this lazily, and only where `session.canPrompt`.

export async function askYesNo(session: Session, question: string, initialValue = false): Promise<boolean> {
  const answer = await confirm({ ...streamsOf(session), message: printable(question), initialValue })
  return isCancel(answer) ? cancelled() : answer
}

export async function askHidden(session: Session, question: string): Promise<string> {
  const answer = await password({ ...streamsOf(session), message: printable(question) })
  return isCancel(answer) ? cancelled() : (answer ?? '')
}

function streamsOf({ host, out }: Session): Omit<Parameters<typeof password>[0], 'message'> {
  out.endProgress()
  return { input: host.stdin, output: host.stderr, signal: host.signal }
}

function cancelled(): never {
  throw new UserError('cancelled at the prompt')
}
