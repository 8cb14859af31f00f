#!/usr/bin/env node
import { EXIT } from './exit-code.ts'
import { run } from './program.ts'

/** npm and npx pass on a signal that the terminal has sent to this process already. */
const ECHO_MS = 200

const stop = new AbortController()
let stoppedAt = 0
for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.on(signal, () => {
    if (stop.signal.aborted && Date.now() - stoppedAt > ECHO_MS) process.exit(EXIT.interrupted)
    stoppedAt ||= Date.now()
    stop.abort()
  })
}

const { argv, stdout, stderr, env } = process

// The AWS SDK's notice about Node 20 is nothing that a user of this program can act on.
env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true'

let unwritten = false
for (const stream of [stdout, stderr]) {
  // A reader that has had enough, such as `head`, must not stop work that is half done.
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE' || unwritten) return
    unwritten = true
    process.exitCode = EXIT.error
    stderr.write(`error: the output could not be written: ${error.message}\n`)
  })
}

// The process is left to end by itself, since `process.exit` would cut off what a pipe has yet to take.
const code = await run(argv.slice(2), {
  get stdin() {
    return process.stdin
  },
  stdout,
  stderr,
  env,
  cwd: process.cwd(),
  signal: stop.signal,
  startedAt: new Date(performance.timeOrigin),
})
process.exitCode ??= code
