/** Something that the user can put right. The message names the cause and the next step. */
export class UserError extends Error {
  override readonly name: string = 'UserError'
}

/** A call to an outside service that did not succeed. Its message may quote that service: scrub it before showing it. */
export class RemoteError extends Error {
  override readonly name = 'RemoteError'
  readonly status: number | undefined

  constructor(message: string, status?: number) {
    super(message)
    this.status = status
  }

  /** True when the call certainly had no effect. After any other failure it may have been carried out. */
  get refused(): boolean {
    const { status = 0 } = this
    return (status >= 300 && status < 500 && status !== 408) || status === 501
  }

  /** True when the same call may well succeed a moment later. */
  get passing(): boolean {
    const { status } = this
    return status === undefined || status === 408 || status === 429 || (status >= 500 && status !== 501)
  }
}

/** A fault in what a user wrote. */
export interface Problem {
  file: string
  line?: number
  column?: number
  /** The cause, and what to do about it. */
  message: string
}

export function formatProblem({ file, line, column, message }: Problem): string {
  return `${[file, line, column].filter((part) => part !== undefined).join(':')}: ${message}`
}

export class InvalidFiles extends UserError {
  override readonly name = 'InvalidFiles'
  readonly problems: readonly Problem[]

  constructor(problems: readonly Problem[]) {
    super(problems.map(formatProblem).join('\n'))
    this.problems = problems
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
