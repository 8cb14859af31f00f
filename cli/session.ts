import { statSync } from 'node:fs'
import { userInfo } from 'node:os'
import { resolve } from 'node:path'
import type { DesiredState, FileWarning } from '../shared/core/desired-state.ts'
import { formatProblem, InvalidFiles, UserError } from '../shared/core/errors.ts'
import type { Outcome } from '../shared/core/event.ts'
import type { Logger } from '../shared/core/logger.ts'
import { Redactor } from '../shared/core/redactor.ts'
import { stackSizeWarning } from '../shared/usecases/queries/stack-size.ts'
import type { Caller, Place, Workspace } from '../shared/wiring/workspace.ts'
import { EXIT, type ExitCode } from './exit-code.ts'
import type { Host } from './host.ts'
import type { Line } from './terminal/line.ts'
import { jsonLogger, SILENT } from './terminal/logger.ts'
import { Output } from './terminal/output.ts'

export interface Flags {
  dir?: string
  json?: boolean
  bundle?: string
  stack?: string
  verbose?: boolean
}

export interface Result {
  /** What `--json` prints. */
  data: unknown
  lines: readonly Line[]
  exit?: ExitCode
}

/** One run of one command: its flags, its output and how it ends. */
export class Session {
  readonly host: Host
  readonly out: Output
  /** Runs another command line, as the demo does. */
  readonly run: (argv: readonly string[], host: Host) => Promise<ExitCode>
  readonly #flags: () => Flags
  #redactor = new Redactor()
  #exit: ExitCode = EXIT.ok
  #reported = false
  #lasting = false
  readonly #announceStop = (): void => {
    this.out.note('Stopping: finishing what is in flight. Press Ctrl-C again to quit at once.')
  }

  constructor(host: Host, flags: () => Flags, run: Session['run']) {
    this.host = host
    this.out = new Output(host)
    this.run = run
    this.#flags = flags
    host.signal.addEventListener('abort', this.#announceStop)
  }

  get flags(): Flags {
    return this.#flags()
  }

  get dir(): string {
    return resolve(this.host.cwd, this.flags.dir ?? '.')
  }

  get canPrompt(): boolean {
    return this.host.stdin.isTTY === true && this.host.stderr.isTTY === true
  }

  existingDir(): string {
    if (statSync(this.dir, { throwIfNoEntry: false })?.isDirectory()) return this.dir
    throw new UserError(`there is no folder ${this.dir}: give -C the folder that holds driftwarden.yaml`)
  }

  async place(): Promise<Place> {
    const { stack } = this.flags
    if (stack === '') throw new UserError("--stack is empty: give the stack's name, such as driftwarden-prod")
    const { locate } = await import('../shared/wiring/workspace.ts')
    return locate({ dir: this.existingDir(), stack })
  }

  async stackName(need: string): Promise<string> {
    const { stack } = await this.place()
    if (stack === undefined) throw new UserError(`${need}: add --stack NAME, or \`stack:\` in driftwarden.yaml`)
    return stack
  }

  /** For a command that would otherwise reach further than the flag seems to allow. */
  refuseBundle(reason: string): void {
    if (this.flags.bundle !== undefined) throw new UserError(`${reason}: leave out --bundle`)
  }

  async open(access: 'read' | 'write', place?: Place): Promise<Workspace> {
    const { openWorkspace } = await import('../shared/wiring/workspace.ts')
    const workspace = await openWorkspace(place ?? (await this.place()), access, await this.caller())
    this.#redactor = workspace.engine.redactor
    if (workspace.state) workspace.engine.actor = (await awsIdentity()) ?? workspace.engine.actor
    return workspace
  }

  async caller(level?: 'warn'): Promise<Caller> {
    const { env, signal } = this.host
    const threshold = this.flags.verbose ? 'debug' : level
    const log: Logger = threshold ? await jsonLogger(this.out, threshold) : SILENT
    return {
      env,
      signal,
      log,
      actor: accountName(userName(this.host)),
      progress: (...step) => this.out.progress(...step),
    }
  }

  /** A bundle with a problem is not what the person sees in its files. */
  async warnIfBroken({ engine }: Workspace): Promise<void> {
    const { broken, configProblems } = await engine.declared.load()
    const names = [...(configProblems.length > 0 ? ['driftwarden.yaml'] : []), ...broken.keys()]
    for (const name of names) {
      this.out.warn(`${name} has problems, so its last good revision counts: run \`driftwarden validate\``)
    }
  }

  /** Shows the warnings about the files of the chosen bundle, or of all, and returns them. */
  warnAbout(desired: DesiredState): FileWarning[] {
    const warnings = desired.warnings.filter(({ bundle }) => bundle === (this.flags.bundle ?? bundle))
    for (const text of new Set(warnings.map(formatProblem))) this.out.warn(text)
    return warnings
  }

  /** The same for files that are to be pushed, which a stack's functions must have room for. */
  warnAboutPush(desired: DesiredState): void {
    this.warnAbout(desired)
    const tooMany = stackSizeWarning(desired.resources.size)
    if (tooMany) this.out.warn(tooMany)
  }

  /** Runs what the command has queued. Only a failure of that work fails the command: an alert can wait. */
  async settle(workspace: Workspace): Promise<Outcome[]> {
    const { done, failures, undelivered } = await workspace.settle()
    for (const message of failures) this.out.error(message)
    for (const message of undelivered) this.out.warn(message)
    if (failures.length > 0) this.#exit = EXIT.error
    return done
  }

  /** Part of the result, ahead of the rest. Under `--json` it is shown only to someone who may be asked about it. */
  show(lines: readonly Line[]): void {
    if (!this.flags.json) this.out.print(lines)
    else if (this.canPrompt) for (const line of lines) this.out.note(line)
  }

  report({ data, lines, exit = EXIT.ok }: Result): void {
    if (this.flags.json) this.out.json(data)
    else this.out.print(lines)
    this.#reported = true
    if (this.#exit === EXIT.ok) this.#exit = exit
  }

  /** For a command that serves until it is told to stop, and has then done nothing wrong. */
  async untilStopped(): Promise<void> {
    const { signal } = this.host
    this.#lasting = true
    if (!signal.aborted) await new Promise((stopped) => signal.addEventListener('abort', stopped))
  }

  fail(error: unknown): void {
    const problems = error instanceof InvalidFiles ? error.problems : undefined
    const message = problems ? problems.map(formatProblem).join('\n') : this.#redactor.explain(error)
    for (const text of problems?.map(formatProblem) ?? [message]) this.out.error(text)
    if (this.flags.json && !this.#reported) this.out.json({ error: { message, problems } })
    if (this.flags.verbose && !(error instanceof UserError) && error instanceof Error) {
      this.out.note(...this.#redactor.scrub(error.stack ?? '').split('\n'))
    }
    this.#exit = EXIT.error
  }

  end(): ExitCode {
    this.out.endProgress()
    this.host.signal.removeEventListener('abort', this.#announceStop)
    if (!this.host.signal.aborted || this.#lasting) return this.#exit
    this.out.note('Stopped. What was done is saved: run the command again to finish.')
    return EXIT.interrupted
  }
}

/** A container often runs under an account with the service's own name, which stands for unattended work. */
export function accountName(user: string): string {
  return user === 'driftwarden' ? `local:${user}` : user
}

/** A bucket on a server of its own has no STS to ask. */
async function awsIdentity(): Promise<string | undefined> {
  if (process.env.AWS_ENDPOINT_URL_S3) return undefined
  return (await import('../shared/wiring/stack/connect.ts')).callerArn()
}

function userName({ env }: Host): string {
  try {
    return userInfo().username
  } catch {
    // A container may run under an id that has no account.
    return env.USER ?? 'unknown'
  }
}
