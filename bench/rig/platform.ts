import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import type { Controls } from './platform-process.ts'

/** The benchmark's hold on one sandbox process. */
export class Platform {
  readonly #process: ChildProcess
  readonly #ended = new AbortController()

  private constructor() {
    this.#process = fork(new URL('./platform-process.ts', import.meta.url))
    this.#process.on('exit', () => this.#ended.abort(new Error('the sandbox process has ended')))
  }

  static async start(): Promise<Platform> {
    const platform = new Platform()
    await platform.#nextMessage()
    return platform
  }

  /** One question at a time. */
  async ask<Name extends keyof Controls>(
    name: Name,
    ...parameters: Parameters<Controls[Name]>
  ): Promise<Awaited<ReturnType<Controls[Name]>>> {
    this.#process.send([name, ...parameters])
    const [{ answer }] = await this.#nextMessage()
    return answer
  }

  stop(): void {
    this.#process.kill()
  }

  #nextMessage(): ReturnType<typeof once> {
    return once(this.#process, 'message', { signal: this.#ended.signal })
  }
}
