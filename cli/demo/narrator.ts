import { PassThrough } from 'node:stream'
import { setTimeout } from 'node:timers/promises'
import { UserError } from '../../shared/core/errors.ts'
import { EXIT } from '../exit-code.ts'
import type { OutputStream } from '../host.ts'
import { SANDBOX_ENV } from '../sandbox-settings.ts'
import type { Session } from '../session.ts'
import { bold, cyan, dim, indent, type Line } from '../terminal/line.ts'
import { ok } from '../views/outcomes.ts'

const PATIENCE_MS = 30_000
const LOOK_EVERY_MS = 20
/** Time for a person to see that a new step has begun. */
const BEAT_MS = 400

/** Prints the tour. Each claim is checked first, so the demo cannot report something that did not happen. */
export class Narrator {
  readonly claims: string[] = []
  readonly #session: Session
  readonly #dir: string
  #steps = 0

  constructor(session: Session, dir: string) {
    this.#session = session
    this.#dir = dir
  }

  async step(title: string): Promise<void> {
    await this.#wait(this.#steps > 0 && this.#session.host.stdout.isTTY ? BEAT_MS : 0)
    this.#print(['', [cyan(`${++this.#steps}. `), bold(title)]])
  }

  say(...lines: Line[]): void {
    this.#print(indent(lines, 3))
  }

  /** Waits for the service to make it true. */
  async claim(text: string, isTrue: () => boolean | Promise<boolean>, patienceMs = PATIENCE_MS): Promise<void> {
    const giveUpAt = Date.now() + patienceMs
    while (!(await isTrue())) {
      if (Date.now() >= giveUpAt) throw new UserError(`the tour stopped, since this is not so: ${text}`)
      await this.#wait(LOOK_EVERY_MS)
    }
    this.claims.push(text)
    this.say(ok(text))
  }

  /** Runs a real command on the tour's project. */
  async command(...argv: string[]): Promise<void> {
    const { host, flags, run } = this.#session
    const { NO_COLOR, FORCE_COLOR, TERM } = host.env
    const stdout: OutputStream = Object.assign(new PassThrough({ encoding: 'utf8' }), { isTTY: host.stdout.isTTY })
    stdout.on('data', (text: string) => flags.json || host.stdout.write(text.replace(/^(?=.)/gm, '     ')))
    this.say(dim(`$ driftwarden ${argv.map((word) => (word.includes(' ') ? `"${word}"` : word)).join(' ')}`))
    const exit = await run(argv, {
      ...host,
      stdout,
      env: { ...SANDBOX_ENV, NO_COLOR, FORCE_COLOR, TERM },
      cwd: this.#dir,
      signal: new AbortController().signal,
      startedAt: new Date(),
    })
    if (exit !== EXIT.ok) throw new UserError(`the tour stopped, since \`${argv.join(' ')}\` exited with ${exit}`)
    this.#print([''])
  }

  #print(lines: readonly Line[]): void {
    if (!this.#session.flags.json) this.#session.out.print(lines)
  }

  async #wait(milliseconds: number): Promise<void> {
    await setTimeout(milliseconds)
    if (this.#session.host.signal.aborted) throw new UserError('the tour was stopped')
  }
}
