import { clip, printable } from '../../shared/core/text.ts'
import type { Host, OutputStream } from '../host.ts'
import { type Line, red, render, yellow } from './line.ts'

const CLEAR_LINE = '\r\u001b[K'
const PROGRESS_EVERY_MS = 80

/** Results go to stdout, and everything else to stderr. */
export class Output {
  readonly #host: Host
  #progress: { activity: string; at: number } | undefined

  constructor(host: Host) {
    this.#host = host
  }

  print(lines: readonly Line[]): void {
    this.#write(this.#host.stdout, lines)
  }

  json(data: unknown): void {
    this.print(jsonLines(data))
  }

  note(...lines: Line[]): void {
    this.#write(this.#host.stderr, lines)
  }

  error(message: string): void {
    this.note([red('error: '), message])
  }

  warn(message: string): void {
    this.note([yellow('warning: '), message])
  }

  /** One line that rewrites itself, and only at a terminal. */
  progress(activity: string, done = 0, total = 0): void {
    const { stderr, env } = this.#host
    if (!stderr.isTTY || env.TERM === 'dumb') return
    if (this.#progress?.activity === activity && Date.now() - this.#progress.at < PROGRESS_EVERY_MS) return
    this.#progress = { activity, at: Date.now() }
    const text = printable(total > 0 ? `${activity} ${done}/${total}` : `${activity}…`)
    stderr.write(CLEAR_LINE + clip(text, (stderr.columns || 80) - 1))
  }

  endProgress(): void {
    if (this.#progress) this.#host.stderr.write(CLEAR_LINE)
    this.#progress = undefined
  }

  #write(stream: OutputStream, lines: readonly Line[]): void {
    this.endProgress()
    const { NO_COLOR, FORCE_COLOR, TERM } = this.#host.env
    const colour = !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== '0' : stream.isTTY === true && TERM !== 'dumb')
    if (lines.length > 0) stream.write(`${lines.map((line) => render(line, colour)).join('\n')}\n`)
  }
}

/** What JSON leaves raw, such as C1 controls, is later spelt out as `\uXXXX`, which parses back to the same text. */
export function jsonLines(data: unknown): string[] {
  return JSON.stringify(data ?? null, null, 2).split('\n')
}
