import type { CommonOptions } from '@clack/prompts'
import { UserError } from '../../shared/core/errors.ts'
import { printable } from '../../shared/core/text.ts'
import type { Session } from '../session.ts'

// Call these only where `session.canPrompt`. The library is loaded by the first question, since most runs ask none.

export async function askYesNo(session: Session, question: string, initialValue = false): Promise<boolean> {
  const { confirm, isCancel } = await import('@clack/prompts')
  const answer = await confirm({ ...streamsOf(session), message: printable(question), initialValue })
  return isCancel(answer) ? cancelled() : answer
}

export async function askHidden(session: Session, question: string): Promise<string> {
  const { password, isCancel } = await import('@clack/prompts')
  const answer = await password({ ...streamsOf(session), message: printable(question) })
  return isCancel(answer) ? cancelled() : (answer ?? '')
}

function streamsOf({ host, out }: Session): CommonOptions {
  out.endProgress()
  return { input: host.stdin, output: host.stderr, signal: host.signal }
}

function cancelled(): never {
  throw new UserError('cancelled at the prompt')
}
